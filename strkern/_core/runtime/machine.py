"""What this process may use: threads, memory and vector instructions.

Libraries are imported where they are used, since a compact model must start quickly.
"""

import contextlib
import functools
import os
import platform
import threading
from collections.abc import Iterator
from importlib import import_module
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
_OWN_CGROUPS, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")

_forked = False


def __getattr__(name: str) -> Any:
    if name != "psutil":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(name)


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


def thread_count(n_threads: int | None) -> int:
    """The threads for one call, from the user's ``n_threads``."""
    cores = _n_cores(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0)
    if n_threads is None or n_threads == -1:
        count = min(job.max_threads(), cores)
    else:
        count = min(check_whole("n_threads", n_threads, 1), _MAX_THREADS_PER_CORE * cores)
    # With libgomp, a forked child hangs if it starts threads after its parent did.
    return 1 if _forked else count


def _cgroup_limits() -> Iterator[int]:
    """The memory limits of this process's cgroup and of all above it, under cgroups 1 and 2."""
    lines = ["0::/", "0:memory:/"]
    with contextlib.suppress(OSError):
        lines += _OWN_CGROUPS.read_text().splitlines()
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if controllers and "memory" not in controllers.split(","):
            continue
        mount, name = ("memory", "memory.limit_in_bytes") if controllers else ("", "memory.max")
        for folder in (own := Path(group.lstrip("/")), *own.parents):
            with contextlib.suppress(OSError, ValueError):
                yield int((_CGROUP_ROOT / mount / folder / name).read_text())


def available_memory() -> int:
    """The least that the system, the cgroups, ``ulimit -v`` and ``ulimit -d`` leave."""
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    room = [psutil.virtual_memory().available, *(limit - used.rss for limit in _cgroup_limits())]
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
        ``openmp`` (False for a one-thread build), ``n_threads`` (the default), ``simd``
        (``"avx512"``, ``"avx2"`` or ``"portable"``), and the versions of strkern, Python and the
        libraries.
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
    if not job.HAS_OPENMP:
        print("Built without OpenMP, so it uses one thread. Reinstall with an OpenMP compiler.")
    return config
