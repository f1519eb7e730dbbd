"""A model as a ZIP file of one JSON document and its arrays."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import IO, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.kernel import Kernel
from .._core.runtime import require_memory
from .._learners.base import KernelEstimator
from .._version import __version__
from .consistency import check_consistency
from .values import ValueEncoder, decode

VERSION = 2

_MANIFEST = "strkern.json"
# The first member's name stands here, so a file that is cut short can still be recognised.
_NAME_OFFSET = 30


def write_archive(model: Any, file: IO[bytes]) -> None:
    if not isinstance(model, Kernel | KernelEstimator):
        use = "save(model, path) stores a strkern kernel or estimator"
        raise TypeError(f"{use}; got {type(model).__name__}. Use pickle for anything else")
    if isinstance(model, Kernel):
        model._check_parameters()
    else:
        check_is_fitted(model)
    encoder = ValueEncoder()
    manifest = {"version": VERSION, "written_by": __version__, "model": encoder.encode(model)}
    text = json.dumps(manifest, ensure_ascii=False, separators=(",", ":"))
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        with archive.open(_MANIFEST, "w", force_zip64=True) as member:
            member.write(text.encode("utf-8", "surrogatepass"))
        for number, array in enumerate(encoder.arrays):
            # A model's terms are bytes that are deflated already.
            is_deflated = array.dtype == np.uint8
            is_deflated = array.dtype == np.uint8
            archive.compression = zipfile.ZIP_STORED if is_deflated else zipfile.ZIP_DEFLATED
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_archive(file: IO[bytes], name: str) -> Any:
    """Return the model in a seekable file, which errors call `name`."""
    start, mark = file.read(_NAME_OFFSET + len(_MANIFEST)), _MANIFEST.encode()
    if not (b"PK\3\4".startswith(start[:4]) and mark.startswith(start[_NAME_OFFSET:])):
        hint = ". It looks like a pickle" if start.startswith(b"\x80") else ""
        raise ValueError(f"{name} is not a strkern model: strkern.save did not write it{hint}")
    with _blaming(name):
        archive = zipfile.ZipFile(file)
    size = sum(member.file_size for member in archive.infolist())
    require_memory(2 * size, f"Loading {name}", "Use a machine with more memory.")
    with _blaming(name):
        manifest = json.loads(archive.read(_MANIFEST).decode("utf-8", "surrogatepass"))
        is_newer = manifest["version"] > VERSION
    if is_newer:
        versions = f"format version {manifest['version']}, and this release reads up to {VERSION}"
        raise ValueError(f"{name} is from a newer strkern: it has {versions}. Upgrade strkern")

    @cache
    def read_array(number: int) -> Any:
        with archive.open(f"{number}.npy") as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            member.read()  # reaching the end verifies the checksum
        return array

    with _blaming(name):
        model = decode(manifest["model"], read_array)
        if not isinstance(model, Kernel | KernelEstimator):
            raise ValueError("it holds no model")
        check_consistency(model)
    return model


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise
    # Damage can surface as almost any exception, from zipfile, zlib, json or NumPy.
    except Exception as error:
        cure = "Copy it again, or save the model again"
        raise ValueError(f"{name} is truncated or damaged ({error}). {cure}") from error
