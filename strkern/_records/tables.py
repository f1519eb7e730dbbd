"""Users' tables, as paired columns of numbered cells."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, count
from typing import Any, NamedTuple, Self

import numpy as np

from .._core.runtime import Floats, Integers, Job, is_number
from .._core.samples import Samples
from .._core.samples.case import fold, loosen
from .._core.samples.cells import spell
from .._core.samples.containers import is_sparse
from .._core.samples.tables import column_names, column_with_gaps

# These tell "C++" and "C#" from "C", and the blood groups apart.
_FINAL_SIGNS = re.compile(r"(?<=[^\W\d])[+#]+(?!\w)")
_SIGN_NAMES = str.maketrans({"+": "plus", "#": "sharp"})
# A refund is not its payment.
_NEGATIVE = re.compile(r"[-−][$€£]?\d[\d.,]*")
_NO_VALUES = {"n a", "null"}
_SAMPLE_SIZE = 1000
_FEW_ROWS = 20
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uu?id|guid|index|row)$|^unnamed)|[a-z](ID|Id)$")
_COUNTER = re.compile(r"(\D*)(\d{1,18})\D*")
_RANDOM_ID = re.compile(r"[\da-f]{16,}")
# The ids of a table from which rows were deleted still fill this share of their range.
_MIN_COUNTER_DENSITY = 0.2
# Fewer years, sizes or models ("Galaxy 8", "Galaxy 9") lie that close together by chance.
_MIN_ROWS_OF_A_SURE_COUNTER = 20
_PRODUCT_LINE = re.compile(r"\D{6,}[1-9]\d?")


class Table(NamedTuple):
    """A user's table, under the name of its argument. Plain texts are the one column "text"."""

    argument: str
    n_rows: int
    names: list[Any]
    cells_of: Callable[[Any], list[Any]]
    is_plain: bool = False

    @classmethod
    def of(cls, X: Any, argument: str) -> Self:
        if isinstance(X, cls):
            return X
        samples = Samples.of(X, argument)
        if is_sparse(samples.data):
            raise TypeError(f"{argument} is a sparse matrix; expected a table, or a list of texts")
        if samples.schema:
            names = samples.schema.names
        elif len(samples) and getattr(X, "shape", ())[1:] == (0,):
            raise ValueError(f"{argument} has no columns. Give it those to compare")
        else:
            names = column_names(samples) if len(samples) or hasattr(X, "columns") else []
        if not (names or samples.schema):
            return cls(argument, len(samples), ["text"], lambda _: samples.data, is_plain=True)
        return cls(argument, len(samples), names, lambda name: column_with_gaps(samples, name).data)

    def column(self, name: Any, option: str) -> list[Any]:
        if name not in self.names and not (self.is_plain and self.n_rows == 0):
            problem = f"{option} names {name!r}, which {self.argument} lacks"
            raise ValueError(f"{problem}. Its columns are {self.names}")
        return self.cells_of(name)


def _as_list(names: Any) -> list[Any]:
    return [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)


def pair_columns(tables: Sequence[Table], columns: Any, blocks: Any) -> list[list[list[Any]]]:
    """Return the columns to compare, and those to block on, each as its name in each table."""
    first, last = tables[0], tables[-1]
    renamed = dict(columns) if isinstance(columns, Mapping) else {}
    block_names = [] if blocks is None else _as_list(blocks)
    if columns is not None:
        names = list(dict.fromkeys(_as_list(columns)))
        if not names:
            raise ValueError("columns is empty. Name some, or leave it out to compare them all")
    elif any(table.is_plain and table.n_rows == 0 for table in tables):
        names = (first if first.n_rows else last).names
    elif len(first.names) == len(last.names) == 1 and (first.is_plain or last.is_plain):
        names = first.names
        renamed = {names[0]: last.names[0]}
    else:
        names = [name for name in first.names if name in last.names]
        if not names:
            problem = f"The tables share no column: left has {first.names}, and right {last.names}"
            raise ValueError(f"{problem}. Pair them with columns={{left name: right name}}")
    # All the rows that are compared agree in a block's columns.
    names = [name for name in names if name not in block_names] or names
    paired = {name: [name, renamed.get(name, name)][: len(tables)] for name in names + block_names}
    return [[paired[name] for name in chosen] for chosen in (names, block_names)]


def block_key(value: Any) -> str:
    """Return a blocking key, without its case, and without spaces or stops at either end."""
    return fold(spell(spell(value).strip(". \t\r\n\xa0")))


def _name_signs(text: str) -> str:
    if "+" in text or "#" in text:
        return _FINAL_SIGNS.sub(lambda signs: signs[0].translate(_SIGN_NAMES), text)
    return f"minus{text}" if text[:1] in "-−" and _NEGATIVE.fullmatch(text) else text


def _as_words(texts: list[str]) -> list[str]:
    """Return spelled cells as they are compared: loosely, and empty if they say nothing."""
    return [
        # A cell of symbols alone, as an emoji is, has nothing else to be known by.
        "" if words in _NO_VALUES else words or ("" if text.isascii() else "".join(text.split()))
        for text, words in zip(texts, loosen(list(map(_name_signs, texts))), strict=True)
    ]


def _number(values: list[Any]) -> tuple[Integers, list[Any]]:
    """Return each value's number, and the distinct values."""
    numbers: dict[Any, int] = defaultdict(count().__next__)
    return np.fromiter(map(numbers.__getitem__, values), np.int32, len(values)), list(numbers)


def _read_cells(
    tables: Sequence[Table], names: Sequence[Any], option: str, convert: Callable[[Any], str]
) -> tuple[Integers, list[str]]:
    """Return the number of each table's cells in turn, and the distinct cells, converted."""
    columns = (table.column(name, option) for table, name in zip(tables, names, strict=True))
    cells = list(chain.from_iterable(columns))
    try:
        numbers, distinct = _number(cells)
    except TypeError:  # lists and dicts cannot be hashed
        numbers, distinct = _number(list(map(spell, cells)))
    return numbers, list(map(convert, distinct))


def number_blocks(tables: Sequence[Table], columns: list[list[Any]]) -> Integers:
    """Return the block of each row of the tables, one table after another."""
    blocks = np.zeros(sum(table.n_rows for table in tables), np.int64)
    for names in columns:
        numbers, keys = _read_cells(tables, names, "blocks", block_key)
        # In sorted order, so that the order of the rows does not matter.
        ranks = np.unique(np.array(keys, object), return_inverse=True)[1]
        blocks = np.unique(blocks * len(keys) + ranks[numbers], return_inverse=True)[1]
    return blocks.astype(np.int32)


class Column:
    """The cells of all the tables, one after another, as numbers of `texts`. The first is empty.

    `values` are the numbers that the texts spell, or NaN, as are all if most texts are no number.
    """

    def __init__(self, tables: Sequence[Table], names: Sequence[Any], job: Job) -> None:
        cells, spelled = _read_cells(tables, names, "columns", spell)
        job.check_in()
        numbers, self.texts = _number(["", *_as_words(spelled)])
        self.name = names[0]
        self.cells = numbers[1:][cells]
        self.counts = np.bincount(self.cells[self.cells > 0], minlength=len(self.texts))
        self.values = np.full(len(self.texts), np.nan)
        some = [text for text in spelled[:: len(spelled) // _SAMPLE_SIZE + 1] if text]
        if sum(map(is_number, some)) > 0.8 * len(some):
            self.values[numbers[1:]] = list(map(_as_float, spelled))
        self.sample = sample = self.texts[1 :: len(self.texts) // _SAMPLE_SIZE + 1]
        self.has_words = 2 * sum(any(map(str.isalpha, text)) for text in sample) > len(sample)
        self.has_digits = 50 * sum(any(map(str.isdigit, text)) for text in sample) > len(sample)

    @property
    def information(self) -> float:
        """How far two equal cells go to single out a row, times the share that are filled."""
        counts, n_filled = self.counts.astype(float), float(self.counts.sum())
        # A few rows that agree are more likely to be copies than to show a constant.
        chance = ((counts * (counts - 1)).sum() + 1) / (n_filled * (n_filled - 1) + _FEW_ROWS)
        information = -np.log(chance) / np.log(n_filled + _FEW_ROWS)
        return float(min(information, 1) * n_filled / max(len(self.cells), 1) + 1e-6)

    @property
    def ranks(self) -> Floats:
        """For each filled text, the share of the column's numbers below its own, or NaN."""
        order = np.argsort(self.values)[: np.count_nonzero(~np.isnan(self.values))]
        counts = self.counts[order]
        ranks = np.full(len(self.texts), np.nan, np.float32)
        ranks[order] = (counts.cumsum() - counts / 2) / max(counts.sum(), 1)
        return ranks[1:]

    def is_id(self, n_left: int) -> bool:
        """Return whether each table numbers its own rows with it, so that it tells nothing.

        Two tables that both count from 1 would otherwise agree in it, row for row.
        """
        parts = [part for part in np.split(self.cells, [n_left]) if len(part)]
        if not all(part.all() and np.bincount(part).max() == 1 for part in parts):
            return False
        is_named = isinstance(self.name, str) and bool(_ID_NAME.search(self.name))
        if all(self._is_counter(part, is_named) for part in parts):
            return True
        is_random = all(_RANDOM_ID.fullmatch(text.replace(" ", "")) for text in self.sample)
        return bool(self.counts.max(initial=0) <= 1 and (is_named or is_random))

    def _is_counter(self, cells: Integers, is_named: bool) -> bool:
        some = cells[:: len(cells) // _SAMPLE_SIZE + 1].tolist()
        found = [match for cell in some if (match := _COUNTER.fullmatch(self.texts[cell]))]
        if len(found) < len(some) or len({match[1] for match in found}) > 1:
            return False
        numbers = [int(match[2]) for match in found]
        # One row cannot show a counter, but for starting one.
        size = max(numbers) - min(numbers) + 1 if len(numbers) > 1 else numbers[0]
        if len(cells) < _MIN_ROWS_OF_A_SURE_COUNTER and not is_named:
            is_line = min(numbers) > 1 and _PRODUCT_LINE.fullmatch(found[0][0])
            return len(cells) >= size and not is_line
        return len(cells) >= _MIN_COUNTER_DENSITY * size


def _as_float(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
