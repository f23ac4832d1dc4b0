"""The farhop command in a process of its own, with its time, memory and disk space measured from outside."""

import subprocess
import sys
import time
from pathlib import Path

import psutil

from support.harness import require


def watch(folder: Path, *arguments: str) -> dict[str, float]:
    """Run farhop, sampling its memory every 20 ms and the cache's size every second."""
    places = (f"{name}={folder / name}" for name in ("mirror", "cache", "output"))
    command = [sys.executable, "-m", "farhop.runner", *places, "wandb.mode=disabled"]
    start, memory, resident, disk, samples = time.perf_counter(), 0, 0, 0, 0
    process = psutil.Popen([*command, *arguments], stdout=sys.stderr)
    while process.poll() is None:
        held = process.memory_info()
        memory, resident = max(memory, held.rss - held.shared), max(resident, held.rss)
        samples += 1
        if samples % 50 == 0:
            used = subprocess.run(["du", "-sb", folder / "cache"], capture_output=True, text=True).stdout.split()
            disk = max(disk, int(used[0]) if used else 0)
        time.sleep(0.02)
    require(process.returncode == 0, "farhop failed")
    return {
        "seconds": time.perf_counter() - start,
        "peak_anonymous_gib": memory / 2**30,
        "peak_resident_gib": resident / 2**30,
        "peak_cache_gib": disk / 2**30,
    }
