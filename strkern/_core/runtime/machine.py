"""What this process may use: threads, memory and vector instructions.

Libraries are imported where they are used, since a compact model must start quickly.
"""

import contextlib
import functools
import os
import platform
import threading
from pathlib import Path
from typing import Any, NamedTuple

from ..._version import __version__
from . import job
from .parameters import check_whole

SIMD_NAMES = ("portable", "avx2", "avx512")
SIMD = job.WIDEST_SIMD
# Asking the system costs more than a small job does.
_ALWAYS_FITS = 64 << 20
# OpenMP ends the process if it cannot start a thread.
_MAX_THREADS_PER_CORE = 8
_OWN_CGROUPS, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")

_forked = False


class _CgroupFiles(NamedTuple):
    """A cgroup version's names. `reclaimable` are keys of memory.stat that count subgroups too."""

    mount: str
    limit: str
    usage: str
    reclaimable: tuple[str, ...]


# The keys "cache" and "file" would also count tmpfs and shared memory, which cannot be dropped.
_CGROUP_V1 = _CgroupFiles(
    mount="memory",
    limit="memory.limit_in_bytes",
    usage="memory.usage_in_bytes",
    reclaimable=("total_active_file", "total_inactive_file"),
)
_CGROUP_V2 = _CgroupFiles(
    mount="",
    limit="memory.max",
    usage="memory.current",
    reclaimable=("active_file", "inactive_file", "slab_reclaimable"),
)


def _note_fork() -> None:
    global _forked
    _forked = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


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


def _threads_in_environment() -> int:
    """Return OMP_NUM_THREADS, by which joblib and Dask limit their workers, or 0 if it is unset."""
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(outermost) if outermost.isdecimal() else 0


def thread_count(n_threads: int | None) -> int:
    """The threads for one call, from the user's ``n_threads``."""
    cores = _n_cores(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0)
    if n_threads is None or n_threads == -1:
        count = min(job.max_threads() or _threads_in_environment() or cores, cores)
    else:
        count = min(check_whole("n_threads", n_threads, 1), _MAX_THREADS_PER_CORE * cores)
    # With libgomp, a forked child hangs if it starts threads after its parent did.
    return 1 if _forked else count


def _cgroups() -> dict[Path, _CgroupFiles]:
    """Return the folders of this process's cgroup and of all above it, under cgroups 1 and 2."""
    lines = ["0::/", "0:memory:/"]
    with contextlib.suppress(OSError):
        lines += _OWN_CGROUPS.read_text().splitlines()
    folders = {}
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if controllers and "memory" not in controllers.split(","):
            continue
        files = _CGROUP_V1 if controllers else _CGROUP_V2
        for folder in (own := Path(group.lstrip("/")), *own.parents):
            folders[_CGROUP_ROOT / files.mount / folder] = files
    return folders


def _read_size(path: Path) -> int | None:
    """Return the number in a cgroup's file, or None if it is missing or says "max"."""
    try:
        return int(path.read_bytes())
    except (OSError, ValueError):
        return None


def _reclaimable_bytes(folder: Path, files: _CgroupFiles) -> int:
    try:
        counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
        return sum(int(counts.get(key, 0)) for key in files.reclaimable)
    except (OSError, ValueError):
        return 0


def _within_cgroups(room: int, own_usage: int) -> int:
    """Return the part of `room` that all cgroups leave. `own_usage` serves if theirs is hidden."""
    for folder, files in _cgroups().items():
        limit = _read_size(folder / files.limit)
        if limit is None:
            continue
        usage = _read_size(folder / files.usage)
        if usage is None:
            usage = own_usage
        elif limit - usage < room:
            # memory.stat sums over all subgroups, so it is read only where it can matter.
            usage = max(usage - _reclaimable_bytes(folder, files), 0)
        room = min(room, limit - usage)
    return room


def available_memory() -> int:
    """The least that the system, the cgroups, ``ulimit -v`` and ``ulimit -d`` leave."""
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    # "shared" has the pages of mapped files, which the system drops when it needs the room.
    own_usage = used.rss - getattr(used, "shared", 0)
    room = [_within_cgroups(psutil.virtual_memory().available, own_usage)]
    for kind, taken in ("RLIMIT_AS", used.vms), ("RLIMIT_DATA", getattr(used, "data", 0)):
        if hasattr(psutil, kind) and (limit := process.rlimit(getattr(psutil, kind))[0]) >= 0:
            room.append(limit - taken)
    return max(int(min(room)), 0)


def fits_in_memory(n_bytes: float) -> bool:
    return n_bytes <= _ALWAYS_FITS or n_bytes <= available_memory()


def require_memory(n_bytes: float, purpose: str, hint: str) -> None:
    """Refuse before allocating: the system would grant the memory, then kill the process."""
    if not fits_in_memory(n_bytes):
        raise MemoryError(
            f"{purpose} needs {n_bytes / 1e9:,.1f} GB, and {available_memory() / 1e9:,.1f} GB is "
            f"available. {hint}"
        )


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
