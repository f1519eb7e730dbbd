"""A .npy file that is written block by block, over any number of runs.

Beside ``name`` stand ``name.partial``, the matrix so far, and ``name.progress``: one line of JSON
that identifies the job, then a byte for each block, which becomes "1" once that is on the disk.
"""

import io
import json
import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .._core.runtime.atomic import check_target, publish, reserve
from .._core.runtime.types import Floats, PathLike


class ResumableMatrix:
    """Holds both files open until it is closed, so that it never writes to another job's."""

    def __init__(
        self,
        path: PathLike,
        shape: tuple[int, int],
        dtype: np.dtype[Any],
        n_blocks: int,
        identity: dict[str, Any],
    ) -> None:
        self.target, self.shape, self.dtype = check_target(path), shape, dtype
        self.partial, self.progress = (
            Path(f"{self.target}.partial"),
            Path(f"{self.target}.progress"),
        )
        header = io.BytesIO()
        layout = {"descr": dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(header, layout)
        self.start, self.size = header.tell(), header.tell() + shape[0] * shape[1] * dtype.itemsize
        self.identity = {"version": 1, **identity, "dtype": dtype.name}
        with ExitStack() as files:
            self.progress.touch()
            self.flags = files.enter_context(self.progress.open("rb+", buffering=0))
            _lock(self.flags, self.target)
            if not (self.partial.exists() and self.progress.stat().st_size):
                self._create(header.getvalue(), n_blocks)
            self.first_flag, self.missing = self._read_progress(n_blocks)
            self.values = files.enter_context(self.partial.open("rb+", buffering=0))
            self.close = files.pop_all().close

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

    def _read_progress(self, n_blocks: int) -> tuple[int, set[int]]:
        line, _, flags = self.progress.read_bytes().partition(b"\n")
        hint = f"To start again, delete it and {self.progress.name}"
        try:
            theirs = dict(json.loads(line))
        except (TypeError, ValueError):
            theirs = {}
        changed = [key for key, value in self.identity.items() if theirs.get(key) != value]
        if theirs and changed:
            raise ValueError(
                f"Cannot resume {self.partial}: it was begun with a different "
                f"{' and '.join(changed)}. {hint}"
            )
        if changed or len(flags) != n_blocks or self.partial.stat().st_size != self.size:
            raise ValueError(f"Cannot resume {self.partial}: it is damaged. {hint}")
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
        own = os.fstat(self.values.fileno())
        if not (self.partial.exists() and os.path.samestat(own, self.partial.stat())):
            raise RuntimeError(f"{self.partial} was deleted or replaced while it was being written")
        self.close()  # Windows cannot rename an open file
        publish(self.partial, self.target)
        self.progress.unlink(missing_ok=True)


def _write_at(file: BinaryIO, position: int, data: bytes) -> None:
    file.seek(position)
    while data:
        data = data[file.write(data) :]


def _lock(file: BinaryIO, target: Path) -> None:
    if sys.platform == "win32":
        return
    import fcntl

    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise ValueError(f"Another call is writing {target}. Wait for it, or stop it") from None
