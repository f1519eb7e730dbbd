"""A linear model's file: a checksum, then a JSON header and flat arrays, each deflated."""

import json
import math
import struct
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from .._core.outputs import LABEL_FORMS, Classes, Numbers
from .._core.runtime import Floats, Integers
from .._core.runtime.parameters import check_choice, check_flag, check_real
from .._core.samples.case import check_lowercase
from . import MAGIC
from .linear import LinearTerms
from .reader import KINDS, SAMPLE_TYPES, Reader, is_storable
from .term import COUNTINGS, Term

VERSION = 2

_START = struct.Struct("<8sII")  # the magic, the version, and the CRC-32 of all that follows
_LENGTH = struct.Struct("<I")
_SETTINGS = ("counting", "normalize", "counts_unknown", "vocabulary", "unknown_weights", "scales")
_LABEL_TYPES = {"bool", "str", "object", "float16", "float32", "float64"} | {
    f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)
}
# No sum of weights up to this size can overflow.
_MAX_NUMBER = 1e250


class Contents(NamedTuple):
    """A model of a table may have its columns' names, and what stands for a missing cell."""

    outputs: Classes | Numbers
    intercepts: Floats
    linear: LinearTerms
    feature_names: list[str] | None
    fills_missing: bool


def encode(
    outputs: Classes | Numbers,
    intercepts: Floats,
    terms: list[Term],
    feature_names: list[str] | None = None,
    fills_missing: bool = False,
) -> bytes:
    header: dict[str, Any] = {"intercepts": intercepts.tolist()}
    if isinstance(outputs, Numbers):
        header["target_ndim"] = outputs.ndim
    else:
        header["classes"] = outputs.labels.tolist()
        dtype = outputs.labels.dtype
        header["class_type"] = "str" if dtype.kind == "U" else dtype.name
        header["label_form"] = outputs.form
        header["temperature"] = outputs.temperature
        header["link"] = None if outputs.link is None else outputs.link.tolist()
    header["feature_names"] = feature_names
    header["fills_missing"] = fills_missing
    header["terms"] = list(map(_settings_of, terms))
    text = json.dumps(header, ensure_ascii=False, separators=(",", ":"))
    sections = [zlib.compress(text.encode("utf-8", "surrogatepass"))]
    sections += [_pack(array) for term in terms for array in _arrays_of(term)]
    body = b"".join(_LENGTH.pack(len(section)) + section for section in sections)
    return _START.pack(MAGIC, VERSION, zlib.crc32(body)) + body


def _settings_of(term: Term) -> dict[str, Any]:
    settings = term.reader._asdict() | {name: getattr(term, name) for name in _SETTINGS}
    # A user's function is stored with the model's kernel.
    return settings | {"analyzer": "word"} if callable(term.reader.analyzer) else settings


def _arrays_of(term: Term) -> list[Any]:
    n_children = np.bincount(term.parents[1:], minlength=len(term.parents))
    n_weights = np.diff(term.starts)
    return [
        n_children,
        np.concatenate([[0], _to_gaps(term.symbols[1:], n_children)]),
        # The sign bit goes, so that the exponent fills a byte.
        term.norm_weights.view(np.uint32) << 1,
        n_weights,
        _to_gaps(term.outputs, n_weights),
        term.values << 1 ^ term.values >> 31,
        term.frequencies,
    ]


def _to_gaps(values: Integers, sizes: Integers) -> Integers:
    """Return how many numbers each value skips, in ascending runs of these sizes."""
    gaps = np.diff(values, prepend=np.int32(0)) - 1
    firsts = (sizes.cumsum() - sizes)[sizes > 0]
    gaps[firsts] = values[firsts]
    return gaps


def _from_gaps(gaps: Integers, sizes: Integers) -> Integers:
    if sizes.min(initial=0) < 0 or sizes.sum() != len(gaps):
        raise ValueError("its counts do not fit its arrays")
    steps = gaps + 1
    firsts = (sizes.cumsum() - sizes)[sizes > 0]
    steps[firsts[1:]] -= np.add.reduceat(steps, firsts)[:-1]
    steps[:1] -= 1
    return steps.cumsum(out=steps)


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
    numbers: Integers = planes[0].astype(np.int32)
    for byte in range(1, len(planes)):
        numbers |= planes[byte].astype(np.int32) << 8 * byte
    return numbers


def decode(data: bytes, name: str) -> Contents:
    """Return what a file holds, all checked, or raise ValueError."""
    version = _START.unpack_from(data)[1] if len(data) >= _START.size else VERSION
    if version > VERSION:
        raise ValueError(
            f"{name} is damaged, or from a newer strkern: it has compact format version {version}, "
            f"and this release reads up to {VERSION}. Upgrade strkern"
        )
    try:
        if _START.unpack_from(data) != (MAGIC, version or 1, zlib.crc32(data[_START.size :])):
            raise ValueError("its checksum is wrong")
        return _decode_sections(_sections(data), version)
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


def _decode_sections(sections: Iterator[bytes], version: int) -> Contents:
    header = json.loads(next(sections).decode("utf-8", "surrogatepass"))
    intercepts = _numbers(header["intercepts"], 1)
    outputs = _outputs(header, len(intercepts))
    terms = [_term(settings, map(_unpack, sections), version) for settings in header["terms"]]
    if not len(intercepts) or next(sections, None) is not None:
        raise ValueError("its sections do not fit its header")
    for term in terms:
        _check_term(term, outputs.n_outputs)
    names = header.get("feature_names")
    if names is not None and not (type(names) is list and set(map(type, names)) <= {str}):
        raise ValueError("feature_names is no list of names")
    fills_missing = check_flag("fills_missing", header.get("fills_missing", False))
    return Contents(outputs, intercepts, LinearTerms(terms), names, fills_missing)


def _term(settings: dict[str, Any], arrays: Iterator[Any], version: int) -> Term:
    n_children, symbol_gaps, norms, n_weights, output_gaps, values = islice(arrays, 6)
    if version == 1:
        norm_weights = _numbers(settings.pop("norm_weights"), 1, least=0)[norms].clip(max=1e30)
        values = values.astype(np.int8).astype(np.int32)
        frequencies = np.zeros_like(norms)
        settings["counts_unknown"] = False
    else:
        norm_weights = (norms.view(np.uint32) >> 1).view(np.float32)
        values = values >> 1 ^ -(values & 1)
        frequencies = next(arrays)
    symbols = _from_gaps(symbol_gaps[1:], n_children)
    parents = np.repeat(np.arange(len(n_children), dtype=np.int32), n_children)
    reader = Reader(**{name: settings.pop(name) for name in Reader._fields if name in settings})
    if list in map(type, settings["vocabulary"]):
        settings["vocabulary"] = list(map(_with_tuples, settings["vocabulary"]))
    return Term(
        reader,
        **settings,
        parents=np.insert(parents, 0, 0),
        symbols=np.insert(symbols, 0, 0),
        norm_weights=norm_weights.astype(np.float32),
        frequencies=frequencies,
        starts=np.concatenate([[0], n_weights.cumsum()]),
        outputs=_from_gaps(output_gaps, n_weights),
        values=values,
    )


def _with_tuples(token: Any) -> Any:
    return tuple(map(_with_tuples, token)) if isinstance(token, list) else token


def _numbers(values: Any, ndim: int, least: float = -_MAX_NUMBER) -> Floats:
    numbers = np.array(values, float)
    if numbers.ndim != ndim or not ((least <= numbers) & (numbers <= _MAX_NUMBER)).all():
        raise ValueError("a list of numbers is out of range")
    return numbers


def _outputs(header: dict[str, Any], n_outputs: int) -> Classes | Numbers:
    if "classes" not in header:
        if header["target_ndim"] not in ((1, 2) if n_outputs == 1 else (2,)):
            raise ValueError("target_ndim does not fit the intercepts")
        return Numbers(n_outputs, header["target_ndim"])
    dtype = check_choice("class_type", header["class_type"], _LABEL_TYPES)
    labels = np.array(header["classes"], dtype)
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
    """The table, which `LinearTerms` builds, checks every count and index."""
    reader = term.reader
    check_lowercase(reader.lowercase)
    check_choice("kind", reader.kind, KINDS)
    check_choice("analyzer", reader.analyzer, ("char", "word"))
    check_choice("sample_type", reader.sample_type, SAMPLE_TYPES)
    check_choice("counting", term.counting, COUNTINGS)
    check_flag("normalize", term.normalize)
    check_flag("counts_unknown", term.counts_unknown)
    if check_flag("padded", reader.padded) and reader[1:3] != ("sequence", "char"):
        raise ValueError("only characters can be padded")
    for tokens in reader.columns, term.vocabulary:
        if type(tokens) is not list or not is_storable(tokens):
            raise ValueError("a column or a token is no plain value")
    if reader.kind == "number":
        knots = np.array(reader.knots, float)
        is_split = knots.ndim == 1 and np.isfinite(knots).all() and (np.diff(knots) > 0).all()
        if not (is_split and len(knots) and {*term.vocabulary} <= {*range(len(knots) + 1)}):
            raise ValueError("the knots are out of range")
    if len(_numbers(term.unknown_weights, 1, least=0)) > 1 and reader.kind != "sequence":
        raise ValueError("only a sequence has n-grams")
    if len(_numbers(term.scales, 1)) != n_outputs or len(term.frequencies) != len(term.parents):
        raise ValueError("the scales or the frequencies do not fit")
