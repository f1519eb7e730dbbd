"""Files that appear whole or not at all."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .types import PathLike

_drafts: set[Path] = set()


def check_target(path: PathLike) -> Path:
    """Return the real path of a file to be written, or raise. Call it before long work."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise ValueError(f"{os.fspath(path)} is a folder or a device; name a file")
    if not target.parent.is_dir():
        raise FileNotFoundError(
            f"Cannot write {os.fspath(path)}: there is no folder {target.parent}"
        )
    return target


def publish(draft: Path, target: Path) -> None:
    with draft.open("rb+") as file:
        os.fsync(file.fileno())
    if target.exists():
        draft.chmod(stat.S_IMODE(target.stat().st_mode))
    draft.replace(target)


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Make any OSError name `path`.

    A full disk's error names no file, and any other would name the draft.
    """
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
    draft = target.with_name(f".strkern-{os.urandom(8).hex()}")
    with naming(path):
        try:
            _drafts.add(draft)
            draft.touch(exist_ok=False)
            yield draft
            publish(draft, target)
        finally:
            draft.unlink(missing_ok=True)
            _drafts.discard(draft)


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
