"""Files that appear whole or not at all.

A file is written as a draft, ``.strkern-SCOPE-PID-RANDOM``, and then renamed. A killed process
cannot remove its draft, so the next write to that folder does. The name says whose draft it is,
which needs no lock: some file systems have none, and on SMB one would bar the writer itself.
"""

import glob
import hashlib
import os
import platform
import re
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .types import PathLike

_DRAFT_NAME = re.compile(r"\.strkern-(?P<scope>[0-9a-f]{16})-(?P<pid>[0-9]{1,10})-[0-9a-f]{16}")
# A writer that cannot be seen from here is taken for dead once its draft is unchanged for so long.
_ABANDONED_AFTER_SECONDS = 7 * 24 * 3600

_drafts: set[Path] = set()


def check_target(path: PathLike) -> Path:
    """Return the real path of a file to be written, or raise. Call it before long work."""
    name, target = os.fspath(path), Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise ValueError(f"{name} is a folder or a device; name a file")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {name}: there is no folder {target.parent}")
    return target


def publish(draft: Path, target: Path) -> None:
    with draft.open("rb+") as file:
        os.fsync(file.fileno())
    if target.exists():
        draft.chmod(stat.S_IMODE(target.stat().st_mode))
    draft.replace(target)


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Make any OSError name `path`. A full disk's names no file, and others name the draft."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a new, empty file, which takes the place of `path` if nothing is raised."""
    target = check_target(path)
    scope = _pid_scope()
    _remove_abandoned_drafts(target.parent, scope)
    draft = target.with_name(f".strkern-{scope}-{os.getpid()}-{os.urandom(8).hex()}")
    with naming(path):
        try:
            _drafts.add(draft)
            draft.touch(exist_ok=False)
            yield draft
            publish(draft, target)
        finally:
            # An error here would hide the first one. A later write removes what stays.
            with suppress(OSError):
                draft.unlink()
            _drafts.discard(draft)


def _pid_scope() -> str:
    """Return a digest that is equal only for processes that know each other by the same ids."""
    parts = [platform.node()]
    if sys.platform == "linux":
        # Containers can share a host name, on one machine or on several.
        try:
            parts.append(Path("/proc/sys/kernel/random/boot_id").read_text())
            parts.append(os.readlink("/proc/self/ns/pid"))
        except OSError:
            return os.urandom(8).hex()
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def _is_running(pid: int) -> bool:
    if sys.platform == "win32":  # there, os.kill would send Ctrl-C
        import psutil

        return bool(psutil.pid_exists(pid))
    # Unlike psutil, this also finds the processes that /proc hides.
    try:
        os.kill(pid, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True


def _remove_abandoned_drafts(folder: Path, scope: str) -> None:
    """Remove the drafts of dead processes. A failure here must not stop the write."""
    for name in filter(None, map(_DRAFT_NAME.fullmatch, glob.glob(".strkern-*", root_dir=folder))):
        with suppress(OSError, OverflowError):
            status = (folder / name[0]).lstat()
            is_old = time.time() - status.st_mtime > _ABANDONED_AFTER_SECONDS
            is_dead = not _is_running(int(name["pid"])) if name["scope"] == scope else is_old
            if is_dead and stat.S_ISREG(status.st_mode):
                (folder / name[0]).unlink()


def remove_drafts() -> None:
    """Remove the files that `replacing` has not yet published, for a process that is ending."""
    for draft in list(_drafts):
        with suppress(OSError):
            draft.unlink()


def reserve(path: Path) -> None:
    """Claim a sparse file's space now. Through a memory map, a full disk would kill the process."""
    if hasattr(os, "posix_fallocate"):
        with naming(path), path.open("rb+") as file:
            os.posix_fallocate(file.fileno(), 0, path.stat().st_size)
