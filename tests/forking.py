"""Runs commands in processes of their own, forked from one that has imported farhop, and brings mishaps upon them.

As a script, it reads a request from each line and answers with the exit status.
"""

import errno
import gc
import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import traceback
from contextlib import contextmanager, redirect_stdout

CHANGES = ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod")


@contextmanager
def forking():
    """Yields `run(folder, *words, **mishaps)`, which returns the exit status and the output."""
    # Only a process without threads can fork safely.
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, __file__], env=environment, **pipes) as server:

        def run(folder, *words, **mishaps):
            print(json.dumps([str(folder), words, mishaps]), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())

        yield run


def run_command(folder, words, version=0, kill_at=None, delay=0, fail_at=None, largest_file=None):
    """Dies `delay` seconds after the change to a file with the number `kill_at`, or has no space for `fail_at`."""
    from own_code import use_version_of_farhop

    from farhop.runner.cli import main

    os.chdir(folder)
    flags_first = sorted(words, key=lambda word: not word.startswith("-"))
    use_version_of_farhop(version, "upgraded")
    sys.argv, changes = ["farhop", *flags_first, "wandb.mode=disabled", "device=cpu"], []

    def watch(event, arguments):
        if event in CHANGES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            changes.append(event)
            if len(changes) == kill_at:
                # Nothing handles this signal, so it ends the process wherever that is, as SIGKILL does.
                signal.setitimer(signal.ITIMER_REAL, delay) if delay else signal.raise_signal(signal.SIGALRM)
            if len(changes) == fail_at:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    # An error from this file would count as one in the user's code, and keep its traceback.
    watch.__code__ = watch.__code__.replace(co_filename="<disk>")
    sys.addaudithook(watch)
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    try:
        main()
    except SystemExit as stop:
        return stop.code
    except BaseException:
        traceback.print_exc()
        return 70
    return 0


def in_a_child(folder, words, mishaps):
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        for stream in (1, 2):
            os.dup2(writing, stream)
        code = run_command(folder, words, **mishaps)
        sys.stdout.flush()
        os._exit(code)
    os.close(writing)
    with os.fdopen(reading) as output:
        said = output.read()
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), said


def warm_up():
    """Loads the modules and kernels that each child would otherwise load."""
    from farhop.data import import_dgl
    from farhop.runner import cli
    from farhop.runner.tasks import predict, report  # noqa: F401

    import_dgl()
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
        sys.argv = ["farhop", "dataset=synthetic", "dataset.nodes=200", "model=sgc", "trick=[rlu,correct_smooth]"]
        sys.argv += ["train.epochs=1", "wandb.mode=disabled", "device=cpu", f"output={folder}", f"cache={folder}"]
        cli.main()


if __name__ == "__main__":
    warm_up()
    gc.freeze()
    for line in sys.stdin:
        print(json.dumps(in_a_child(*json.loads(line))), flush=True)
