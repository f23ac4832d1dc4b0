"""Ray and torchrun on two hosts: namespaces that share the test's folder, and whose only link is to each other."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from helpers import EASY, outcomes, wait_for
from own_code import OWN, write

pytestmark = pytest.mark.full

ADDRESSES = {"first": "192.0.2.1", "second": "192.0.2.2"}
ISOLATED = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child"]
# Names resolve from a file alone. The host ends with its standard input, and all its processes with it.
BOOT = """
hostname "$0" && ip link set lo up && mount -t tmpfs tmpfs /dev/shm
mount --bind hosts /etc/hosts && mount --bind nsswitch.conf /etc/nsswitch.conf && echo ready && cat
"""
NOTING_HELPER = """
import os, socket, time, torch
def mix(hops):
    if torch.is_grad_enabled() and len(hops[0]) > 2 and socket.gethostname() in ("first", "second"):
        with open(f"{socket.gethostname()}.epochs", "a") as file:
            print(os.getpid(), file=file)
        time.sleep(0.05)
    return torch.nn.functional.dropout(hops[2], 0.3, torch.is_grad_enabled())
"""
# `ray start`, without the server that asks clouds' metadata addresses, and without probing for a public route.
RAY_START = """
import socket, sys
from unittest import mock
from ray.scripts.scripts import main
mock.patch("ray._private.node.Node.start_api_server").start()
mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", True).start()
mock.patch("ray._private.services.get_node_ip_address", lambda *_: socket.gethostbyname(socket.gethostname())).start()
sys.argv[1:1] = ["start", "--block", "--num-cpus=1", "--object-store-memory=100000000"]
main()
"""
TRAINING = *OWN, *EASY, "threads=1", "save_every=0", "device=cpu", "wandb.mode=disabled"


class Host:
    def __init__(self, name, folder, stack):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.machine = stack.enter_context(subprocess.Popen([*ISOLATED, "sh", "-ec", BOOT, name], cwd=folder, **pipes))
        assert self.machine.stdout.readline() == b"ready\n"
        self.name, self.folder, self.pid = name, folder, psutil.Process(self.machine.pid).children()[0].pid

    def start(self, *command):
        inside = ["nsenter", f"--target={self.pid}", "--net", "--uts", "--mount", "--pid", "--wd"]
        with (self.folder / f"{self.name}.log").open("a") as log:
            return subprocess.Popen([*inside, *command], stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def run(self, line):
        assert self.start("sh", "-ec", line).wait() == 0, self.log

    @property
    def log(self):
        return (self.folder / f"{self.name}.log").read_text()

    @property
    def epochs(self):
        """The process of each epoch that was begun here."""
        path = self.folder / f"{self.name}.epochs"
        return path.read_text().split() if path.exists() else []


@pytest.fixture
def hosts(tmp_path, mine):
    if not all(map(shutil.which, ["ip", "unshare", "nsenter"])):
        pytest.skip("needs iproute2 and util-linux")
    if subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("needs root, to make network namespaces")
    write(mine / "helper.py", NOTING_HELPER)
    write(tmp_path / "hosts", "127.0.0.1 localhost\n" + "".join(f"{at} {name}\n" for name, at in ADDRESSES.items()))
    write(tmp_path / "nsswitch.conf", "hosts: files\n")
    with ExitStack() as stack:
        first, second = (Host(name, tmp_path, stack) for name in ADDRESSES)
        link = f"ip link add name eth0 type veth peer name eth0 netns {second.pid}"
        subprocess.run(["nsenter", f"--target={first.pid}", "--net", *link.split()], check=True)
        for host in (first, second):
            # The link ends with either host, and the other must keep its address.
            own = ADDRESSES[host.name]
            host.run(f"ip address add {own}/32 dev lo; ip address add {own}/30 dev eth0; ip link set eth0 up")
        yield first, second
    assert not any(Path(f"/proc/{host.pid}").exists() for host in (first, second))


def test_a_ray_grid_loses_a_worker_and_then_its_host_and_nothing_else(hosts, farhop, tmp_path, monkeypatch):
    first, second = hosts
    quiet = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_worker_niceness": "0"}
    for name, value in (quiet | {"RAY_AUTH_TOKEN": "0" * 64, "RAY_TMPDIR": "/dev/shm"}).items():
        monkeypatch.setenv(name, value)
    address, grid = f"{ADDRESSES['first']}:6379", ("-m", *TRAINING, "seed=0,1", "train.epochs=300")
    for host, role in [(first, ["--head", "--include-dashboard=false"]), (second, [f"--address={address}"])]:
        node = host.start(sys.executable, "-u", "-c", RAY_START, f"--node-ip-address={ADDRESSES[host.name]}", *role)
        wait_for(lambda host=host: "Ray runtime started" in host.log, node)

    launcher = "hydra/launcher=ray", f"hydra.launcher.address={address}"
    job = first.start(sys.executable, "-m", "farhop.runner", *grid, *launcher, "output=output")
    wait_for(lambda: len(second.epochs) > 10, job)
    second.run(f"kill -KILL {second.epochs[0]}")
    wait_for(lambda: sum(pid != second.epochs[0] for pid in second.epochs) > 10 or len(first.epochs) > 310, job)
    second.machine.stdin.close()
    assert job.wait(300) == 0, first.log

    # Each kill may cost the epoch that it interrupted.
    assert len(first.epochs) > 300 and len(first.epochs) + len(second.epochs) <= 2 * 300 + 2
    assert len(found := outcomes(tmp_path / "output")) == 2
    assert found == outcomes(farhop(*grid).output)


def test_torchrun_loses_a_worker_and_ends_as_an_unbroken_run(hosts, tmp_path):
    first, second = hosts

    def start(output):
        torchrun = sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--nproc-per-node=1", "--max-restarts=1"
        meeting = "--rdzv-backend=c10d", "--rdzv-endpoint=first:29400"
        words = *TRAINING, "train.epochs=60", f"output={output}"
        return [host.start(*torchrun, *meeting, "-m", "farhop.runner", *words) for host in hosts]

    jobs = start("broken")
    wait_for(lambda: len(second.epochs) > 20, jobs[0])
    second.run(f"kill -KILL {second.epochs[0]}")
    assert [job.wait(200) for job in jobs] == [0, 0], first.log + second.log
    assert (len(set(second.epochs)), "failed to connect" in first.log + second.log) == (2, False)
    assert all(60 <= len(host.epochs) <= 62 for host in hosts)

    assert [job.wait(200) for job in start("whole")] == [0, 0], first.log + second.log
    (result,) = (json.loads(path.read_text()) for path in tmp_path.glob("broken/*/result.json"))
    assert (result["status"], result["processes"]) == ("finished", 2)
    assert outcomes(tmp_path / "broken") == outcomes(tmp_path / "whole")
