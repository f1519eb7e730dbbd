"""The distinct rows of the tables, their features, and the pairs of them to compare."""

from collections.abc import Mapping, Sequence
from itertools import chain
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .._core.runtime import Floats, Integers, Job, part_of, steps
from .candidates import KeyIndex
from .comparison import Kind, read_cells
from .tables import Column, Table, number_blocks, pair_columns

# Up to this many features in all the rows, each is a key, and a search reads this many entries.
_MAX_KEYS_OF_A_SMALL_TABLE = 6_000_000
_ENTRIES_TO_READ = 1_000_000_000
_WINDOW_OF_A_LARGE_TABLE = 12
# Each row gets its share of this many candidates, within these bounds.
_N_CANDIDATES = 1_000_000
_MIN_CANDIDATES = 3
_MAX_CANDIDATES = 20
# Without these, what two of three rows share would look common.
_IDF_SMOOTHING = 20
_ODD = np.uint64(0x9E3779B97F4A7C15)


class Pairs(NamedTuple):
    """Pairs of records, in ascending order. The first is the left one, or else the lesser."""

    first: Integers
    second: Integers

    def take(self, chosen: Any) -> Self:
        return type(self)(self.first[chosen], self.second[chosen])

    def renumbered(self, numbers: Integers) -> Self:
        return type(self)(numbers[self.first], numbers[self.second])

    def plus(self, *others: "Pairs") -> "Pairs":
        return Pairs(*(np.hstack(side, dtype=np.int32) for side in zip(self, *others, strict=True)))

    @property
    def codes(self) -> Integers:
        return np.asarray(self.first.astype(np.int64) << 32 | self.second)


class Answers(NamedTuple):
    """The pairs of positions that a user has reviewed, and whether each is one thing."""

    rows: Pairs
    is_same: NDArray[np.bool_]

    @classmethod
    def read(cls, reviewed: Any, n_left: int, n_right: int) -> Self:
        reviewed = {} if reviewed is None else reviewed
        if not isinstance(reviewed, Mapping):
            kind = type(reviewed).__name__
            raise TypeError(f"reviewed is a {kind}; expected a dict such as {{(0, 3): True}}")
        for pair, answer in reviewed.items():
            is_pair = isinstance(pair, tuple) and len(pair) == 2
            if not is_pair or any(isinstance(i, bool) or not isinstance(i, Integral) for i in pair):
                raise TypeError(f"reviewed has the key {pair!r}; expected two positions, as (0, 3)")
            pair = tuple(map(int, pair))
            for position, n_rows in zip(pair, (n_left, n_right), strict=True):
                if not 0 <= position < n_rows:
                    problem = f"{pair}, but row {position} is not among its table's {n_rows:,}"
                    cure = "Name rows by position, from 0"
                    raise ValueError(f"reviewed has the pair {problem}. {cure}")
            if not isinstance(answer, Integral | np.bool_) or answer not in (0, 1):
                raise TypeError(f"reviewed[{pair}] is {answer!r}; expected True or False")
        rows = np.array(list(reviewed), np.int64).reshape(-1, 2)
        return cls(Pairs(rows[:, 0], rows[:, 1]), np.array(list(reviewed.values()), bool))

    def show(self, index: int) -> str:
        return f"({self.rows.first[index]}, {self.rows.second[index]})"


class Records:
    """One record stands for all the equal rows of a table, unless they have different `tags`.

    Records are in an order that depends only on their contents, and that is as good as random.
    Cell 0 is empty. A cell's `features` begin at its place in `starts`.
    """

    def __init__(
        self, tables: Sequence[Table], columns: Any, blocks: Any, tags: Integers, job: Job
    ) -> None:
        compared, blocked = pair_columns(tables, columns, blocks)
        numbered_blocks = number_blocks(tables, blocked)
        read = [Column(tables, names, job) for names in steps(job, compared)]
        self.is_link = len(tables) == 2
        self.names = [column.name for column in read]
        self.columns = [column for column in read if not column.is_id(tables[0].n_rows)] or read
        texts = ["", *chain.from_iterable(column.texts[1:] for column in self.columns)]
        self.starts, cell_hashes, self.features, self.kinds, self.hashes = read_cells(texts, job)
        self.ranks = np.hstack([np.float32("nan"), *(column.ranks for column in self.columns)])

        cells = np.empty((len(tags), len(self.columns)), np.int32)
        contents = numbered_blocks.astype(np.uint64)
        offset = 0
        for position, column in enumerate(self.columns):
            cells[:, position] = numbers = np.where(column.cells > 0, column.cells + offset, 0)
            contents = _mix(contents, cell_hashes[numbers])
            offset += len(column.texts) - 1
        sides = (np.arange(len(tags)) >= tables[0].n_rows).astype(np.int32)
        keys = _mix(_mix(contents, sides), tags)
        # `of_rows` has the record of each row of the tables, one table after another.
        _, firsts, self.of_rows = np.unique(keys, return_index=True, return_inverse=True)
        self.n_copies = np.bincount(self.of_rows, minlength=len(firsts))
        self.cells = cells[firsts]  # by record and column
        self.sides = sides[firsts]  # each record's table
        self.blocks = numbered_blocks[firsts]
        self.contents = contents[firsts]  # a hash of its block and cells
        self.sizes = np.diff(self.starts).astype(np.int32)[self.cells].sum(axis=1)  # in features

        uses = np.bincount(self.cells.ravel(), minlength=len(texts)).repeat(np.diff(self.starts))
        self.frequencies = np.bincount(self.features, uses, len(self.kinds)).astype(float)
        idf = np.log1p((len(self) + _IDF_SMOOTHING) / (np.minimum(self.frequencies, len(self)) + 1))
        # By feature. The sign marks a number.
        self.weights = np.where(self.kinds == Kind.NUMBER, -idf, idf).astype(np.float32)

    def __len__(self) -> int:
        return len(self.cells)

    def are_equal(self, pairs: Pairs) -> NDArray[np.bool_]:
        is_equal = self.contents[pairs.first] == self.contents[pairs.second]
        return np.asarray(is_equal & (self.sizes[pairs.first] > 0))

    def candidates(self, given: Pairs, job: Job) -> Pairs:
        """Return the pairs that share rare features, those of equal records, and those `given`."""
        n_keys = int(self.sizes.sum())
        is_small = n_keys <= _MAX_KEYS_OF_A_SMALL_TABLE
        with part_of(job, 0.3):
            index = KeyIndex(self, np.empty(0, np.float32) if is_small else self._rarities(), job)
        k = min(max(_N_CANDIDATES // max(len(self), 1), _MIN_CANDIDATES), _MAX_CANDIDATES)
        k = max(k // 2, _MIN_CANDIDATES) if self.is_link else k
        window = _ENTRIES_TO_READ // max(n_keys, 1) if is_small else _WINDOW_OF_A_LARGE_TABLE
        with part_of(job, 0.7):
            found = index.search(self.is_link, k, window, job).ravel()
        del index
        similar = Pairs(np.arange(len(self), dtype=np.int32).repeat(k), found).take(found >= 0)
        codes = np.sort(self.ordered(similar.plus(self._equal_pairs(), given)).codes)
        codes = codes[np.diff(codes, prepend=-1) > 0]
        return Pairs((codes >> 32).astype(np.int32), codes.astype(np.int32))

    def ordered(self, pairs: Pairs) -> Pairs:
        a, b = pairs
        is_swapped = self.sides[a] > 0 if self.is_link else a > b
        return Pairs(np.where(is_swapped, b, a), np.where(is_swapped, a, b))

    def _rarities(self) -> Floats:
        """Words come before 3-grams. A number is mostly a word too, and one cell's is no use."""
        rarities = self.frequencies * np.where(self.kinds == Kind.TRIGRAM, len(self), 1)
        rarities *= 1 + self.hashes / 2.0**74  # breaks ties alike in any order of the rows
        rarities[(self.kinds == Kind.NUMBER) | (self.frequencies < 2)] = np.inf
        return np.asarray(rarities, np.float32)

    def _equal_pairs(self) -> Pairs:
        """Pair each record with the first equal one on each side, which a search could miss."""
        _, groups = np.unique(self.contents, return_inverse=True)
        firsts = np.full((len(self), 2), -1)
        rows = np.arange(len(self))
        firsts[groups[::-1], self.sides[::-1]] = rows[::-1]
        others = firsts[groups, self.sides ^ self.is_link]
        return Pairs(rows, others).take((others >= 0) & (others != rows) & (self.sizes > 0))


def _mix(state: NDArray[np.uint64], values: NDArray[Any]) -> NDArray[np.uint64]:
    state = (state ^ values.astype(np.uint64)) * _ODD
    return state ^ state >> np.uint64(29)
