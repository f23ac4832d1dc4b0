# Train a message-passing encoder without labels, for pretrained=<its folder>
_target_: farhop.runner.tasks.pretrain.run
