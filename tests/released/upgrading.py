"""The release's commands, with what docs/upgrading.md says to add where a default in conf/ has improved since."""


def upgraded(command):
    if "task=pretrain" in command:
        return f"{command} pretrain.lr=0.001 pretrain.feature_length=null"
    if "teacher=gcn" in command:
        return f"{command} ~tuned auto.tries=1"
    return f"{command} auto.tries=1" if "model=gcn" in command and "pretrained=" not in command else command
