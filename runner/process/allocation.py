"""The memory and cores that this process may use: the machine's, or less under a scheduler or in a container."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def allocated_memory() -> int:
    return min([psutil.virtual_memory().total, *_slurm_memory(), *_cgroup_limits()])


def allocated_cores() -> int | None:
    """None where torch's own count is right. Slurm does not always bind a job to its cores, so torch may see all."""
    cores = os.environ.get("SLURM_CPUS_PER_TASK")
    return int(cores) if cores and "OMP_NUM_THREADS" not in os.environ else None


def _slurm_memory() -> list[int]:
    """Slurm counts in MiB, and takes 0 for all."""
    per_node, per_core = (int(os.environ.get(f"SLURM_MEM_PER_{unit}") or 0) for unit in ("NODE", "CPU"))
    size = per_node or per_core * int(os.environ.get("SLURM_CPUS_ON_NODE") or 1)
    return [size * 2**20] if size else []


def _cgroup_limits() -> Iterator[int]:
    """Of this process's group and of each one above it, in either version of cgroups."""
    for line in OWN_CGROUPS.read_text(encoding="utf-8").splitlines() if OWN_CGROUPS.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        root, name = (CGROUPS / "memory", "memory.limit_in_bytes") if controllers else (CGROUPS, "memory.max")
        for folder in [own := Path(group.lstrip("/")), *own.parents]:
            with suppress(OSError, ValueError):  # No such file, or the word "max".
                yield int((root / folder / name).read_bytes())
