"""A .npy file that is written block by block, over any number of runs.

Beside ``name`` stand ``name.partial``, the matrix so far, and ``name.progress``: one line of JSON
that identifies the job, then a byte for each block, which becomes "1" once that is on the disk.
"""

import io
import json
import os
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .._atomic import check_target, publish, replacing, reserve
from .._typing import Floats, PathLike


class ResumableMatrix:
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
            Path(f"{self.target}.{end}") for end in ("partial", "progress")
        )
        header = io.BytesIO()
        layout = {"descr": dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(header, layout)
        self.start, self.size = header.tell(), header.tell() + shape[0] * shape[1] * dtype.itemsize
        self.identity = {"version": 1, **identity, "dtype": dtype.name}
        if not (self.partial.exists() and self.progress.exists()):
            self._create(header.getvalue(), n_blocks)
        self.first_flag, self.missing = self._read_progress(n_blocks)

    def _create(self, header: bytes, n_blocks: int) -> None:
        self.progress.unlink(missing_ok=True)
        try:
            with self.partial.open("wb") as file:
                file.write(header)
                file.truncate(self.size)
            reserve(self.partial)
            with replacing(self.progress) as draft:
                draft.write_bytes(f"{json.dumps(self.identity)}\n{'0' * n_blocks}".encode())
        except OSError:
            self.partial.unlink(missing_ok=True)
            raise

    def _read_progress(self, n_blocks: int) -> tuple[int, list[int]]:
        line, _, flags = self.progress.read_bytes().partition(b"\n")
        cure = f"To start again, delete it and {self.progress.name}"
        try:
            theirs = dict(json.loads(line))
        except (TypeError, ValueError):
            theirs = {}
        changed = [key for key, value in self.identity.items() if theirs.get(key) != value]
        if theirs and changed:
            raise ValueError(
                f"Cannot resume {self.partial}: it was begun with a different "
                f"{' and '.join(changed)}. {cure}"
            )
        if changed or len(flags) != n_blocks or self.partial.stat().st_size != self.size:
            raise ValueError(f"Cannot resume {self.partial}: it is damaged. {cure}")
        return len(line) + 1, [block for block, flag in enumerate(flags) if flag != ord("1")]

    def write(self, block: int, pieces: list[tuple[int, int, Floats]]) -> None:
        """Each piece has its first row and column. Plain writes, since a full disk kills a map."""
        with self.partial.open("rb+") as file:
            for top, left, values in pieces:
                for i, row in enumerate(np.ascontiguousarray(values), top):
                    file.seek(self.start + (i * self.shape[1] + left) * self.dtype.itemsize)
                    file.write(row.data)
            _sync(file)
        with self.progress.open("rb+") as file:
            file.seek(self.first_flag + block)
            file.write(b"1")
            _sync(file)

    def finish(self) -> None:
        publish(self.partial, self.target)
        self.progress.unlink()


def _sync(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())
