"""Reads a compact model's file and scores texts with it, from docs/formats.md alone."""

import json
import math
import struct
import unicodedata
import zlib
from collections import Counter
from itertools import groupby

from twins import plain_loose

ARRAYS = ["n_children", "symbol_gaps", "norms", "n_weights", "output_gaps", "values", "frequencies"]


def sections(data):
    assert data[:12] == b"\x89STRKERN\2\0\0\0"
    assert int.from_bytes(data[12:16], "little") == zlib.crc32(data[16:])
    data = data[16:]
    while data:
        end = 4 + int.from_bytes(data[:4], "little")
        yield zlib.decompress(data[4:end])
        data = data[end:]


def join(parts):
    body = b"".join(len(z).to_bytes(4, "little") + z for z in map(zlib.compress, parts))
    return b"\x89STRKERN\2\0\0\0" + zlib.crc32(body).to_bytes(4, "little") + body


def integers(section):
    n = (len(section) - 1) // section[0]
    return [int.from_bytes(section[1 + i :: n], "little") for i in range(n)]


def read(data):
    """The header, where each term also has `nodes`: by n-gram, its norm weight and its values."""
    parts = sections(data)
    header = json.loads(next(parts))
    for term in header["terms"]:
        arrays = {name: integers(next(parts)) for name in ARRAYS}
        weights = zip(arrays["output_gaps"], arrays["values"], strict=True)
        ngrams, term["nodes"] = [()], {}
        for node, n_children in enumerate(arrays["n_children"]):
            token, output, values = -1, -1, {}
            for _ in range(n_children):
                token += arrays["symbol_gaps"][len(ngrams)] + 1
                ngrams.append((*ngrams[node], term["vocabulary"][token]))
            for _ in range(arrays["n_weights"][node]):
                gap, value = next(weights)
                output += gap + 1
                values[output] = -(value + 1) // 2 if value % 2 else value // 2
            [norm] = struct.unpack("<f", struct.pack("<I", arrays["norms"][node] // 2))
            term["nodes"][ngrams[node]] = norm, values
    return header


def tokens_of(text, term):
    if term["lowercase"] == "loose":
        text = plain_loose(text)
    elif term["lowercase"] == "fold":
        text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    elif term["lowercase"]:
        text = text.lower()
    if term["analyzer"] == "char":
        return list(f" {text} " if term["padded"] and text else text)
    tokens = []
    for is_word, run in groupby(text, lambda c: c == "_" or unicodedata.category(c)[0] in "LMN"):
        piece = "".join(run)
        tokens += [piece] if is_word else [c for c in piece if not c.isspace()]
    return tokens


def scores(header, sample):
    totals = list(header["intercepts"])
    for term in header["terms"]:
        text = sample
        for column in term["columns"]:
            text = text[column]
        tokens, lengths = tokens_of(text, term), range(1, len(term["unknown_weights"]) + 1)
        counts = Counter(
            tuple(tokens[i : i + n]) for n in lengths for i in range(len(tokens) - n + 1)
        )
        values = {
            ngram: {"count": c, "presence": 1, "log": 1 + math.log(c)}[term["counting"]]
            for ngram, c in counts.items()
        }
        found = [
            (v, *term["nodes"][ngram]) for ngram, v in values.items() if ngram in term["nodes"]
        ]
        squares = [v * v * weight for v, weight, _ in found]
        unknown = [(len(ngram), v) for ngram, v in values.items() if ngram not in term["nodes"]]
        squares += [v * v * term["unknown_weights"][n - 1] for n, v in unknown]
        norm = math.sqrt(sum(squares)) if term["normalize"] else 1
        for k, scale in enumerate(term["scales"] if norm else []):
            totals[k] += scale * sum(v * values.get(k, 0) for v, _, values in found) / norm
    return totals
