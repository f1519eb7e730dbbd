"""`save` and `load`, for either format. Each format's code is imported only when it is needed."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, cast

from .._core.runtime.atomic import replacing
from .._core.runtime.types import PathLike
from .._model import MAGIC

_TEXT_MODE = "{} is open in text mode, and a model is binary. Open it with {!r}, or use io.BytesIO"


def is_compact(model: object) -> bool:
    """Return whether it is a `CompactModel`, which writes its own file."""
    return hasattr(model, "_to_bytes")


def save(model: Any, path: PathLike | IO[bytes]) -> None:
    """Store a kernel, a fitted strkern estimator or a compact model in one file.

    An estimator's file holds its training samples, or those of them that it needs. A model that
    holds a function of yours, or a scikit-learn ``Pipeline``, is refused: use pickle for those.

    Parameters
    ----------
    model : Kernel, estimator or CompactModel
        What to store. An estimator must be fitted.
    path : str, path or binary file object
        A named file appears only when whole. A file object is written from its position, and is
        left open.

    Examples
    --------
    >>> import strkern
    >>> strkern.save(strkern.SpectrumKernel(4), "kernel.strkern")
    >>> strkern.load("kernel.strkern")
    SpectrumKernel(k=4)
    """
    if is_compact(model):
        with _writing(path) as file:
            file.write(model._to_bytes())
        return
    from .archive import pack, write_archive

    manifest, arrays = pack(model)
    with _writing(path) as file:
        write_archive(file, manifest, arrays)


def load(path: PathLike | IO[bytes]) -> Any:
    """Open a file that `save` wrote, in this release or an earlier one. It runs no code from it.

    Parameters
    ----------
    path : str, path or binary file object
        A file object is read from its position to its end, and is left open.

    Returns
    -------
    Kernel, estimator or CompactModel
        What was saved.
    """
    name = _name_of(path, "read")
    with _reading(path, name) as file:
        start = file.read(len(MAGIC))
        file.seek(0)
        if start == MAGIC:
            from .._model.compact import CompactModel

            return CompactModel._from_bytes(file.read(), name)
        if start and MAGIC.startswith(start):
            raise ValueError(f"{name} is truncated. Copy it again, or save the model again")
        from .archive import read_archive

        return read_archive(file, name)


def _is_path(path: object) -> bool:
    return isinstance(path, str | bytes | os.PathLike)


def _name_of(path: Any, method: str) -> str:
    """Return what errors call a path, or a file object, which must have the method."""
    if _is_path(path):
        return os.fsdecode(path)
    if not hasattr(path, method):
        raise TypeError(f"path must be a path or a binary file object; got {type(path).__name__}")
    name = getattr(path, "name", None)
    return name if name and isinstance(name, str) else "The file"


@contextmanager
def _reading(path: Any, name: str) -> Iterator[IO[bytes]]:
    """Yield a seekable file that starts with the model."""
    if _is_path(path):
        with open(path, "rb") as file:
            yield file if file.seekable() else io.BytesIO(file.read())
    elif isinstance(path.read(0), str):
        raise TypeError(_TEXT_MODE.format(name, "rb"))
    else:
        yield io.BytesIO(path.read())


@contextmanager
def _writing(path: Any) -> Iterator[IO[bytes]]:
    """Yield a seekable file, whose bytes reach `path` only if nothing is raised."""
    if _is_path(path):
        with replacing(path) as draft, draft.open("wb") as file:
            yield file
        return
    name = _name_of(path, "write")
    try:
        path.write(b"")
    except TypeError:
        raise TypeError(_TEXT_MODE.format(name, "wb")) from None
    whole = io.BytesIO()
    yield whole
    if isinstance(path, io.RawIOBase):
        # An unbuffered file may take only a part of what it is given.
        buffered = io.BufferedWriter(cast(Any, path))
        try:
            buffered.write(whole.getvalue())
        finally:
            buffered.detach()
    else:
        path.write(whole.getvalue())
