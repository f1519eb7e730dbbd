"""What this process may use: threads, memory and vector instructions."""

import contextlib
import functools
import os
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import psutil

from ..._version import __version__
from . import job
from .parameters import check_whole

USE_AVX2 = job.HAS_AVX2
# Asking the system costs more than a small job does.
_ALWAYS_FITS = 64 << 20
# OpenMP ends the process if it cannot start a thread.
_MAX_THREADS_PER_CORE = 8
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")

_forked = False


def _note_fork() -> None:
    global _forked
    _forked = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


@functools.lru_cache(maxsize=1)
def _n_cores(_affinity: int) -> int:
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


def available_memory() -> int:
    available = psutil.virtual_memory().available
    for path in _CGROUP_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            limit = int(Path(path).read_text())
            available = min(available, limit - psutil.Process().memory_info().rss)
    return available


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
        (``"avx2"`` or ``"portable"``), and the versions of strkern, Python and the libraries.
    """
    config = {
        "openmp": job.HAS_OPENMP,
        "n_threads": thread_count(None),
        "simd": "avx2" if USE_AVX2 else "portable",
        "strkern": __version__,
        "python": platform.python_version(),
        **{name: version(name) for name in ("numpy", "scipy", "scikit-learn")},
    }
    for name, value in config.items():
        print(f"{name:>12}: {value}")
    if not job.HAS_OPENMP:
        print("Built without OpenMP, so it uses one thread. Reinstall with an OpenMP compiler.")
    return config
