"""How a term reads a sample: as characters, words, items, a category, or the knots of a number."""

from collections.abc import Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from .._core.runtime import Floats, Integers
from .._core.samples import Corpus, Lowercase, Samples
from .._core.samples.case import convert_case
from .._core.samples.cells import categories_of, numbers_of, split_between_knots
from .._core.samples.encoding import Analyzer, encode_bags, encode_sequences
from .._core.samples.vocabulary import TextKind

KINDS = ("sequence", "bag", "category", "number")
SAMPLE_TYPES: dict[str, list[Any]] = {"str": [""], "bytes": [b""], "other": []}


class Tokens(NamedTuple):
    """Sample i has the `names` at `numbers[offsets[i]:offsets[i + 1]]`, with any `amounts`."""

    numbers: Integers
    offsets: Integers
    amounts: Floats | None
    names: Sequence[Any]


class Reader(NamedTuple):
    """`sample_type` is that of the texts in training, since a str and its bytes never match."""

    columns: list[Any]
    kind: str = "sequence"
    analyzer: Analyzer = "char"
    lowercase: Lowercase = False
    padded: bool = False
    sample_type: str = "str"
    knots: Sequence[float] = ()

    @property
    def reads_texts(self) -> bool:
        """Whether the scorer can split a str by itself."""
        return self.kind in ("sequence", "bag") and not callable(self.analyzer)

    @property
    def sample_kind(self) -> str:
        """What a kernel's `_reads` would say of its cells."""
        return "text" if self.kind in ("sequence", "bag") else self.kind

    @property
    def first_columns(self) -> list[Any]:
        """The fields of a row that it reads. A list of them is one category."""
        first = self.columns[:1]
        return first[0] if first and isinstance(first[0], list) else first

    def column(self, samples: Samples) -> Samples:
        return reduce(Samples.column, self.columns, samples)

    def texts(self, cells: Samples) -> list[str] | None:
        """Return the cells with their case converted, if they are all str."""
        texts = cells.objects()
        return convert_case(texts, self.lowercase) if set(map(type, texts)) <= {str} else None

    def tokens(self, cells: Samples, rescales: bool) -> Tokens:
        """If it `rescales`, a bag's extreme counts are brought near 1."""
        if self.kind == "number":
            split = split_between_knots(numbers_of(cells), np.array(self.knots))
            return Tokens(*split, range(len(self.knots) + 1))
        if self.kind == "category":
            numbers = np.arange(len(cells) + 1, dtype=np.int32)
            return Tokens(numbers[:-1], numbers.astype(np.int64), None, categories_of(cells))
        TextKind(Samples.of(SAMPLE_TYPES[self.sample_type]), self.analyzer).check(cells)
        corpus = Corpus(cells)
        if self.kind == "bag":
            bags = encode_bags(corpus, self.analyzer, self.lowercase)
            items, amounts = bags.rescaled() if rescales else bags
        else:
            items = encode_sequences(corpus, self.analyzer, self.lowercase, None, self.padded)
            amounts = None
        return Tokens(items.symbols, items.offsets, amounts, items.vocabulary)


def stored_token(token: Any) -> Any:
    """Return a token or a column's name as stored. Dates and decimals are known by their text."""
    if isinstance(token, np.generic):
        token = token.item()
    if isinstance(token, tuple | list):
        collect = list if isinstance(token, list) else tuple
        return collect(map(stored_token, token))
    return str(token) if isinstance(token, date | time | timedelta | Decimal) else token


def is_storable(token: Any) -> bool:
    """Return whether JSON can hold a column's name, or a token that `stored_token` gave."""
    if isinstance(token, tuple | list):
        return all(map(is_storable, token))
    return token is None or isinstance(token, str | int | float)
