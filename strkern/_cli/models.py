"""Opens the model files that the commands take, importing only what each kind needs."""

import gzip
import os
import re
import sys
import zlib
from typing import Any

from .._model import MAGIC
from .._storage.files import load

_LSGKM_START = b"svm_type"
# A full model is a ZIP file, whose first member's name follows a header of 30 bytes.
_MODEL_START = re.compile(
    rb"PK\x03\x04.{26}strkern\.json|svm_type \w+\s+kernel_type |" + re.escape(MAGIC), re.DOTALL
)
_START_LENGTH = 64


def open_model(path: str) -> Any:
    if not _is_lsgkm(path):
        return load(path)
    from .._storage.lsgkm import load_lsgkm

    return load_lsgkm(path)


def check_is_no_model(path: str) -> None:
    """Refuse a model that is given as data."""
    if _MODEL_START.match(_start_of(path)):
        raise ValueError(
            f"{'standard input' if path == '-' else path} is a model, and samples are expected "
            "here. A model goes first in `strkern predict MODEL FILE`, or after `evaluate --model`"
        )


def _start_of(path: str) -> bytes:
    """Return a file's first bytes, after any gzip, if that leaves them for its reader."""
    if path == "-":
        peek = getattr(getattr(sys.stdin, "buffer", None), "peek", None)
        return bytes(peek(_START_LENGTH)) if peek and not sys.stdin.isatty() else b""
    if not os.path.isfile(path):
        return b""
    try:
        with gzip.open(path) as unpacked:
            return unpacked.read(_START_LENGTH)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        with open(path, "rb") as file:
            return file.read(_START_LENGTH)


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
