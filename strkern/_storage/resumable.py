"""A .npy file that is written block by block, over any number of runs.

Beside ``name`` stand ``name.partial``, the matrix so far, and ``name.progress``: one line of JSON
that identifies the job, then a byte for each block, which becomes "1" once that is on the disk.
``name.lock`` is there while a call is writing.
"""

import errno
import io
import json
import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, BinaryIO

import numpy as np
from filelock import FileLock, SoftFileLock, Timeout

from .._core.runtime import Floats, PathLike
from .._core.runtime.atomic import check_target, publish, reserve

# What flock raises on Lustre mounted without it, on NFS without its lock daemon, and under FUSE.
_NO_FLOCK = {errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP}
Layout = tuple[tuple[int, int], np.dtype[Any], int]  # the shape, the type, and how many blocks
_BUSY = "Another call is writing {}. Wait for it, or stop it"


class ResumableMatrix:
    """Holds both files open until it is closed, so that it never writes to another job's."""

    def __init__(
        self, path: PathLike, layout: Layout, identity: dict[str, Any], unknown: list[str]
    ) -> None:
        shape, dtype, n_blocks = layout
        self.target, self.shape, self.dtype = check_target(path), shape, dtype
        self.partial = Path(f"{self.target}.partial")
        self.progress = Path(f"{self.target}.progress")
        header = io.BytesIO()
        fields = {"descr": dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(header, fields)
        self.start, self.size = header.tell(), header.tell() + shape[0] * shape[1] * dtype.itemsize
        self.identity = {"version": 1, **identity, "dtype": dtype.name}
        with ExitStack() as held:
            _lock(self.target, held)
            files = self.files = held.enter_context(ExitStack())
            self.progress.touch()
            self.flags = files.enter_context(self.progress.open("rb+", buffering=0))
            # Keeps out a call that opened the lock file as it was removed.
            _flock(self.flags, self.target)
            if not (self.partial.exists() and self.progress.stat().st_size):
                self._create(header.getvalue(), n_blocks)
            elif unknown:
                raise self._refusal(
                    f"the kernel or the samples hold {' and '.join(unknown)}, which cannot be "
                    "compared with the first call's, as only functions and what pickle stores can"
                )
            self.first_flag, self.missing = self._read_progress(n_blocks)
            self.values = files.enter_context(self.partial.open("rb+", buffering=0))
            self.close = held.pop_all().close

    def _create(self, header: bytes, n_blocks: int) -> None:
        try:
            self.flags.truncate(0)
            with self.partial.open("wb") as file:
                file.write(header)
                file.truncate(self.size)
            reserve(self.partial)
            _write_at(self.flags, 0, f"{json.dumps(self.identity)}\n{'0' * n_blocks}".encode())
            os.fsync(self.flags.fileno())
        except OSError:
            self.flags.close()
            self.partial.unlink(missing_ok=True)
            self.progress.unlink()
            raise

    def _refusal(self, reason: str) -> ValueError:
        cure = f"To start again, delete it and {self.progress.name}"
        return ValueError(f"Cannot resume {self.partial}: {reason}. {cure}")

    def _read_progress(self, n_blocks: int) -> tuple[int, set[int]]:
        line, _, flags = self.progress.read_bytes().partition(b"\n")
        try:
            theirs = dict(json.loads(line))
        except (TypeError, ValueError):
            raise self._refusal("it is damaged") from None
        changed = [k for k, v in self.identity.items() if k != "details" and theirs.get(k) != v]
        # A progress file may have no details.
        if not changed and theirs.get("details") not in (None, self.identity["details"]):
            changed = ["function or class in the kernel or the samples"]
        if changed:
            raise self._refusal(f"it was begun with a different {' and '.join(changed)}")
        if len(flags) != n_blocks or self.partial.stat().st_size != self.size:
            raise self._refusal("it is damaged")
        return len(line) + 1, {block for block, flag in enumerate(flags) if flag != ord("1")}

    def write(self, block: int, pieces: list[tuple[int, int, Floats]]) -> None:
        """Each piece has its first row and column. Plain writes, since a full disk kills a map."""
        for top, left, values in pieces:
            for i, row in enumerate(np.ascontiguousarray(values), top):
                position = self.start + (i * self.shape[1] + left) * self.dtype.itemsize
                _write_at(self.values, position, row.tobytes())
        os.fsync(self.values.fileno())
        _write_at(self.flags, self.first_flag + block, b"1")
        os.fsync(self.flags.fileno())
        self.missing.remove(block)

    def finish(self) -> None:
        if self.missing:
            raise RuntimeError("Dask's scheduler did not hand back every block. Use a Client")
        opened = os.fstat(self.values.fileno())
        if not (self.partial.exists() and os.path.samestat(opened, self.partial.stat())):
            raise RuntimeError(f"{self.partial} was deleted or replaced while it was being written")
        self.files.close()  # Windows cannot rename an open file
        publish(self.partial, self.target)
        self.progress.unlink(missing_ok=True)


def _write_at(file: BinaryIO, position: int, data: bytes) -> None:
    file.seek(position)
    while data:
        data = data[file.write(data) :]


def _lock(target: Path, held: ExitStack) -> None:
    path = Path(f"{target}.lock")
    # filelock's own fallback covers only ENOSYS, and its older releases have none.
    with tempfile.TemporaryFile(dir=target.parent) as probe:
        has_flock = _flock(probe, target)
    is_soft = sys.platform != "win32" and not has_flock
    try:
        held.enter_context((SoftFileLock if is_soft else FileLock)(path, timeout=0))
    except Timeout:
        # A lock by the file's existence can outlive a killed call.
        hint = f". If none is running, delete {path}" if is_soft else ""
        raise ValueError(_BUSY.format(target) + hint) from None
    # Otherwise filelock removes it, and a second removal could take the next call's.
    if has_flock:
        held.callback(path.unlink, missing_ok=True)


def _flock(file: IO[bytes], target: Path) -> bool:
    """Lock an open file until it is closed. Return False if its file system cannot."""
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise ValueError(_BUSY.format(target)) from None
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise
        return False
    return True
