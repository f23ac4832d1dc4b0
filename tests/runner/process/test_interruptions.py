import signal
import subprocess
import time

import pytest

from farhop.runner.process.interruptions import HeldSignals, handled, requeued_after_unwinding


@pytest.mark.parametrize(("pause", "waits_for_the_save"), [(0, True), (0.3, False)])
def test_only_a_later_sigterm_means_that_no_time_is_left(pause, waits_for_the_save, monkeypatch):
    monkeypatch.setattr("farhop.runner.process.interruptions.TOGETHER_SECONDS", 0.25)
    delivered = []
    with handled([signal.SIGUSR2, signal.SIGTERM], lambda number, _: delivered.append(number)), HeldSignals():
        signal.raise_signal(signal.SIGUSR2)
        time.sleep(pause)
        signal.raise_signal(signal.SIGTERM)
        assert delivered == ([] if waits_for_the_save else [signal.SIGUSR2])
    assert delivered == [signal.SIGUSR2, signal.SIGTERM]


def test_the_sigterm_that_requeuing_brings_does_not_kill_the_command_that_requeues():
    def requeue(number, frame):
        """As submitit's handler, with a shell in place of scontrol."""
        subprocess.check_call(["sh", "-c", "kill -TERM $$"])
        raise SystemExit

    with handled([signal.SIGUSR2], requeue), pytest.raises(SystemExit), requeued_after_unwinding(lambda: None):
        signal.raise_signal(signal.SIGUSR2)
