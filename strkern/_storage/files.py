"""`save` and `load`, for either format. Each format's code is imported only when it is needed."""

import io
import os
from typing import IO, Any, cast

from .._core.runtime import PathLike
from .._core.runtime.atomic import replacing
from .._model import MAGIC


def is_compact(model: object) -> bool:
    """Return whether it is a `CompactModel`, which writes its own file."""
    return hasattr(model, "_to_bytes")


def save(model: Any, path: PathLike | IO[bytes]) -> None:
    """Store a kernel, a fitted strkern estimator or a compact model in one file.

    A file holds the training samples that it needs; a default classifier needs none. A model that
    holds a function of yours, or a scikit-learn ``Pipeline``, is refused: use pickle for those.

    Parameters
    ----------
    model : Kernel, estimator or CompactModel
        What to store. An estimator must be fitted.
    path : str, path or binary file object
        A named file appears only when whole. A file object is written at its position, not closed.

    Examples
    --------
    >>> import strkern
    >>> strkern.save(strkern.SpectrumKernel(4), "kernel.strkern")
    >>> strkern.load("kernel.strkern")
    SpectrumKernel(k=4)
    """
    if isinstance(path, str | bytes | os.PathLike):
        with replacing(path) as draft, draft.open("wb") as file:
            _write(model, file)
        return
    _check_binary(path, "write", "wb")
    _write(model, whole := io.BytesIO())
    if isinstance(path, io.RawIOBase):
        # An unbuffered file may take only a part of what it is given.
        buffered = io.BufferedWriter(cast(Any, path))
        try:
            buffered.write(whole.getvalue())
        finally:
            buffered.detach()
    else:
        path.write(whole.getvalue())


def _write(model: Any, file: IO[bytes]) -> None:
    if is_compact(model):
        file.write(model._to_bytes())
    else:
        from .archive import write_archive

        write_archive(model, file)


def load(path: PathLike | IO[bytes]) -> Any:
    """Return what `save` stored, in this release or an earlier one. No code in the file runs.

    Parameters
    ----------
    path : str, path or binary file object
        A file object is read from its position to its end, and is left open.
    """
    if isinstance(path, str | bytes | os.PathLike):
        with open(path, "rb") as file:
            return _read(file if file.seekable() else io.BytesIO(file.read()), os.fsdecode(path))
    name = _check_binary(path, "read", "rb")
    return _read(io.BytesIO(path.read()), name)


def _read(file: IO[bytes], name: str) -> Any:
    start = file.read(len(MAGIC))
    file.seek(0)
    if start == MAGIC:
        from .._model.compact import CompactModel

        return CompactModel._from_bytes(file.read(), name)
    if start and MAGIC.startswith(start):
        raise ValueError(f"{name} is truncated. Copy it again, or save the model again")
    from .archive import read_archive

    return read_archive(file, name)


def _check_binary(file: object, method: str, mode: str) -> str:
    """Check that it is a binary file object with the method. Return what errors call it."""
    if not hasattr(file, method):
        raise TypeError(f"path must be a path or a binary file object; got {type(file).__name__}")
    name = getattr(file, "name", None)
    name = name if name and isinstance(name, str) else "The file"
    # A temporary file wraps the real one.
    if isinstance(getattr(file, "file", file), io.TextIOBase):
        cure = f"Open it with {mode!r}, or use io.BytesIO"
        raise TypeError(f"{name} is open in text mode, and a model is binary. {cure}")
    return name
