"""A compact model's file: a checksum, then a JSON header and flat arrays, each deflated."""

import json
import math
import struct
import zlib
from collections.abc import Iterator
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

from .._core.outputs import LABEL_FORMS, Classes, Numbers
from .._core.runtime.parameters import check_choice, check_flag, check_real
from .._core.runtime.types import Floats, Integers
from .._core.samples.case import check_lowercase
from . import MAGIC
from .term import COUNTINGS, Term

VERSION = 1

_START = struct.Struct("<8sII")  # the magic, the version, and the CRC-32 of all that follows
_LENGTH = struct.Struct("<I")
_ARRAYS = ("n_children", "symbol_gaps", "norm_codes", "n_weights", "output_gaps", "values")
_SETTINGS = [field.name for field in fields(Term) if field.name not in _ARRAYS]
_LABEL_TYPES = {"bool", "str", "object", "float16", "float32", "float64"} | {
    f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)
}
# No sum of weights up to this size can overflow.
MAX_NUMBER = 1e250


class Contents(NamedTuple):
    outputs: Classes | Numbers
    intercepts: Floats
    terms: list[Term]


def encode(contents: Contents) -> bytes:
    outputs = contents.outputs
    header: dict[str, Any] = {"intercepts": contents.intercepts.tolist()}
    if isinstance(outputs, Numbers):
        header["target_ndim"] = outputs.ndim
    else:
        header["classes"] = outputs.labels.tolist()
        header["class_type"] = (
            "str" if outputs.labels.dtype.kind == "U" else outputs.labels.dtype.name
        )
        header["label_form"] = outputs.form
        header["temperature"] = outputs.temperature
        header["link"] = None if outputs.link is None else outputs.link.tolist()
    header["terms"] = [{name: getattr(term, name) for name in _SETTINGS} for term in contents.terms]
    text = json.dumps(header, ensure_ascii=False, separators=(",", ":"))
    sections = [zlib.compress(text.encode("utf-8", "surrogatepass"))]
    sections += [_pack(getattr(term, name)) for term in contents.terms for name in _ARRAYS]
    body = b"".join(_LENGTH.pack(len(section)) + section for section in sections)
    return _START.pack(MAGIC, VERSION, zlib.crc32(body)) + body


def _pack(numbers: Integers) -> bytes:
    """Deflate the width in bytes, then all the lowest bytes, all the next, and so on."""
    width = max((int(numbers.max(initial=0)).bit_length() + 7) // 8, 1)
    # Looking for more than runs would take ten times as long, and find little.
    deflater = zlib.compressobj(strategy=zlib.Z_RLE, memLevel=9)
    pieces = [deflater.compress(bytes([width]))]
    for byte in range(width):
        pieces.append(deflater.compress((numbers >> 8 * byte).astype(np.uint8).tobytes()))
        pieces.append(deflater.flush(zlib.Z_BLOCK if byte < width - 1 else zlib.Z_FINISH))
    return b"".join(pieces)


def _unpack(section: bytes) -> Integers:
    planes = np.frombuffer(section, np.uint8, offset=1).reshape(section[0], -1)
    if len(planes) > 4:
        raise ValueError("an array is wider than four bytes")
    numbers: Integers = planes[0].astype(np.int32) if len(planes) > 1 else planes[0]
    for byte in range(1, len(planes)):
        numbers |= planes[byte].astype(np.int32) << 8 * byte
    return numbers


def decode(data: bytes, name: str) -> Contents:
    """Return what a file holds, all checked, or raise ValueError."""
    if len(data) >= _START.size and (version := _START.unpack_from(data)[1]) > VERSION:
        raise ValueError(
            f"{name} is damaged, or from a newer strkern: it has compact format version {version}, "
            f"and this release reads up to {VERSION}. Upgrade strkern"
        )
    try:
        if _START.unpack_from(data) != (MAGIC, VERSION, zlib.crc32(data[_START.size :])):
            raise ValueError("its checksum is wrong")
        return _decode_sections(_sections(data))
    # A file that was made to pass the checksum can hold any JSON, and so raise almost anything.
    except Exception as error:
        raise ValueError(
            f"{name} is truncated or damaged ({error}). Copy it again, or save the model again"
        ) from error


def _sections(data: bytes) -> Iterator[bytes]:
    position = _START.size
    while position < len(data):
        start = position + _LENGTH.size
        position = start + _LENGTH.unpack_from(data, position)[0]
        yield zlib.decompress(data[start:position])


def _decode_sections(sections: Iterator[bytes]) -> Contents:
    header = json.loads(next(sections).decode("utf-8", "surrogatepass"))
    intercepts = _numbers(header["intercepts"], 1)
    outputs = _outputs(header, len(intercepts))
    for settings in header["terms"]:
        settings.update({name: _unpack(next(sections)) for name in _ARRAYS})
    terms = [Term(**settings) for settings in header["terms"]]
    if not terms or not len(intercepts) or next(sections, None) is not None:
        raise ValueError("its sections do not fit its header")
    for term in terms:
        _check_term(term, outputs.n_outputs)
    return Contents(outputs, intercepts, terms)


def _numbers(values: Any, ndim: int, least: float = -MAX_NUMBER) -> Floats:
    numbers = np.array(values, float)
    if numbers.ndim != ndim or not ((least <= numbers) & (numbers <= MAX_NUMBER)).all():
        raise ValueError("a list of numbers is out of range")
    return numbers


def _outputs(header: dict[str, Any], n_outputs: int) -> Classes | Numbers:
    if "classes" not in header:
        if header["target_ndim"] not in ((1, 2) if n_outputs == 1 else (2,)):
            raise ValueError("target_ndim does not fit the intercepts")
        return Numbers(n_outputs, header["target_ndim"])
    labels = np.array(
        header["classes"], check_choice("class_type", header["class_type"], _LABEL_TYPES)
    )
    form = check_choice("label_form", header["label_form"], LABEL_FORMS)
    link = None if header["link"] is None else _numbers(header["link"], 2)
    classes = Classes(labels, form, check_real("temperature", header["temperature"]), link)
    if labels.ndim != 1 or len(set(labels)) != len(labels) or classes.n_outputs != n_outputs:
        raise ValueError("the classes do not fit the intercepts")
    if (form == "one" and len(labels) < 2) or not math.isfinite(1e50 / classes.temperature):
        raise ValueError("the classes or the temperature are out of range")
    if link is not None and not (len(link) == 2 and link.size and (np.diff(link[0]) > 0).all()):
        raise ValueError("the link's knots are not in order")
    return classes


def _check_term(term: Term, n_outputs: int) -> None:
    check_lowercase(term.lowercase)
    check_choice("analyzer", term.analyzer, ("char", "word"))
    check_choice("counting", term.counting, COUNTINGS)
    check_flag("normalize", term.normalize)
    if check_flag("padded", term.padded) and term.analyzer == "word":
        raise ValueError("words cannot be padded")
    if not isinstance(term.columns, list) or not all(type(c) in (str, int) for c in term.columns):
        raise ValueError("a column is neither a name nor a position")
    _numbers([*term.norm_weights, *term.unknown_weights], 1, least=0)
    if len(_numbers(term.scales, 1)) != n_outputs:
        raise ValueError("the scales do not fit the intercepts")
    # Building the table checks every count and index, so that scoring need check none.
    term.table  # noqa: B018
