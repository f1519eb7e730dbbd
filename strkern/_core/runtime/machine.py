"""What this process may use: threads, memory and vector instructions.

Libraries are imported where they are used, since a compact model must start quickly.
"""

import contextlib
import functools
import gc
import os
import platform
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..._version import __version__
from . import job
from .parameters import check_whole

SIMD_NAMES = ("portable", "avx2", "avx512")
SIMD = job.WIDEST_SIMD
# Asking the system costs more than a small job does.
_ALWAYS_FITS = 64 << 20
# OpenMP ends the process if it cannot start a thread.
_MAX_THREADS_PER_CORE = 8
_PROCESS_CGROUPS, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For each version: the files of the limit and the usage, and the reclaimable keys of memory.stat.
# "cache" and "file" would also count tmpfs and shared memory, which stay.
_CGROUP_NAMES = {
    1: ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_active_file total_inactive_file"),
    2: ("memory.max", "memory.current", "active_file inactive_file slab_reclaimable"),
}
_IMPORTING_PROCESS = os.getpid()


class ProcessLock:
    """A lock that is free again in a forked child, where the thread that held it does not exist."""

    def __init__(self) -> None:
        self._locks: dict[int, threading.Lock] = {}

    def __enter__(self) -> None:
        self._locks.setdefault(os.getpid(), threading.Lock()).acquire()

    def __exit__(self, *_: object) -> None:
        self._locks[os.getpid()].release()


@functools.lru_cache(maxsize=1)
def _n_cores(_affinity: int) -> int:
    import joblib

    return int(joblib.cpu_count())


def thread_count(n_threads: int | None) -> int:
    """Return the threads for one call, from the user's ``n_threads``."""
    cores = _n_cores(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0)
    if n_threads is None or n_threads == -1:
        # joblib and Dask limit their workers by this variable.
        outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        allowed = int(outermost) if outermost.isdecimal() else 0
        count = min(job.max_threads() or allowed or cores, cores)
    else:
        count = min(check_whole("n_threads", n_threads, 1), _MAX_THREADS_PER_CORE * cores)
    # With libgomp, a forked child hangs if it starts threads after its parent did.
    return count if os.getpid() == _IMPORTING_PROCESS else 1


def _cgroups() -> dict[Path, int]:
    """Return the folder and version of this process's cgroups, and of all above them."""
    lines = ["0::/", "0:memory:/"]
    with contextlib.suppress(OSError):
        lines += _PROCESS_CGROUPS.read_text().splitlines()
    folders = {}
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if not controllers or "memory" in controllers.split(","):
            mount, version = ("memory", 1) if controllers else ("", 2)
            for folder in (leaf := Path(group.lstrip("/")), *leaf.parents):
                folders[_CGROUP_ROOT / mount / folder] = version
    return folders


def _within_cgroups(room: int, process_usage: int) -> int:
    """Return the part of `room` that all cgroups leave, which may hide their usage."""
    for folder, version in _cgroups().items():
        limit_file, usage_file, reclaimable = _CGROUP_NAMES[version]
        limit, usage = room + process_usage, process_usage
        # Any file may be missing, and a limit may say "max".
        with contextlib.suppress(OSError, ValueError):
            limit = int((folder / limit_file).read_bytes())
            usage = int((folder / usage_file).read_bytes())
            # memory.stat sums over all subgroups, so it is read only where it can matter.
            if limit - usage < room:
                stat = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                usage -= sum(int(stat.get(key, 0)) for key in reclaimable.split())
        room = min(room, limit - max(usage, 0))
    return room


def available_memory() -> int:
    """Return the least that the system, the cgroups, ``ulimit -v`` and ``ulimit -d`` leave."""
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    # "shared" has the pages of mapped files, which the system drops when it needs the room.
    process_usage = used.rss - getattr(used, "shared", 0)
    room = [_within_cgroups(psutil.virtual_memory().available, process_usage)]
    for kind, taken in ("RLIMIT_AS", used.vms), ("RLIMIT_DATA", getattr(used, "data", 0)):
        if hasattr(psutil, kind) and (limit := process.rlimit(getattr(psutil, kind))[0]) >= 0:
            room.append(limit - taken)
    return max(int(min(room)), 0)


def fits_in_memory(n_bytes: float) -> bool:
    return n_bytes <= _ALWAYS_FITS or n_bytes <= available_memory()


def require_memory(n_bytes: float, purpose: str, hint: str) -> None:
    """Refuse before allocating: the system would grant the memory, then kill the process."""
    if not fits_in_memory(n_bytes):
        sizes = f"{n_bytes / 1e9:,.1f} GB, and {available_memory() / 1e9:,.1f} GB is available"
        raise MemoryError(f"{purpose} needs {sizes}. {hint}")


@contextlib.contextmanager
def pause_collection() -> Iterator[None]:
    """Hold off the cycle collector, which would walk all new rows and trees again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def show_config() -> dict[str, Any]:
    """Print and return how strkern was built, and what it will use on this machine.

    Returns
    -------
    dict
        ``openmp`` (False if the build starts threads of its own), ``n_threads`` (the default),
        ``simd`` (``"avx512"``, ``"avx2"`` or ``"portable"``), and the versions of strkern, Python
        and the libraries.
    """
    from importlib.metadata import version

    config = {
        "openmp": job.HAS_OPENMP,
        "n_threads": thread_count(None),
        "simd": SIMD_NAMES[SIMD],
        "strkern": __version__,
        "python": platform.python_version(),
        **{name: version(name) for name in ("numpy", "scipy", "scikit-learn")},
    }
    for name, value in config.items():
        print(f"{name:>12}: {value}")
    return config
