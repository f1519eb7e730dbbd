"""Opens the model files that the commands take, importing only what each kind needs."""

import gzip
import zlib
from typing import Any

from .._storage.files import load

_LSGKM_START = b"svm_type"


def open_model(path: str) -> Any:
    if not _is_lsgkm(path):
        return load(path)
    from .._storage.lsgkm import load_lsgkm

    return load_lsgkm(path)


def _is_lsgkm(path: str) -> bool:
    """Whether a file is for `load_lsgkm` to judge. No strkern model is gzipped."""
    try:
        with gzip.open(path) as unpacked:
            return unpacked.read(len(_LSGKM_START)) == _LSGKM_START
    except (EOFError, zlib.error):
        return True
    except gzip.BadGzipFile:
        with open(path, "rb") as file:
            return file.read(len(_LSGKM_START)) == _LSGKM_START
