"""The hardware and library versions that results are recorded with, and the room that there is to run in."""

import hashlib
import json
import os
import platform
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil

_LIBRARIES = (
    "ratecheck",
    "numpy",
    "scipy",
    "torch",
    "numba",
    "sympy",
    "statsmodels",
    "scikit-learn",
    "gymnasium",
)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def free_memory() -> int:
    """Bytes that can still be allocated here, within a container's limit if there is one."""
    free: int = psutil.virtual_memory().available
    with suppress(OSError, ValueError):
        return min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return free


def _processor() -> str:
    with suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        for line in lines:
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


@cache
def describe_machine() -> dict[str, Any]:
    """No host or user name is included, so that a report can be published as it is."""
    versions = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    machine = {
        "system": f"{platform.system()} {platform.machine()}",
        "processor": _processor(),
        "cores": usable_cores(),
        "memory_gb": round(psutil.virtual_memory().total / 1e9),
        "versions": versions,
    }
    return {"id": hashlib.sha256(json.dumps(machine).encode()).hexdigest()[:12], **machine}
