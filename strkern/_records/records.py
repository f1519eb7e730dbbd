"""The distinct rows of the tables, their features, and the pairs of them to compare."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .._core.runtime.job import Job
from .._core.runtime.progress import part_of, steps
from .._core.runtime.types import Floats, Integers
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

    def plus(self, *others: "Pairs") -> Self:
        sides = zip(self, *others, strict=True)
        return type(self)(*(np.concatenate(side, dtype=np.int32) for side in sides))

    @property
    def codes(self) -> Integers:
        return np.asarray(self.first.astype(np.int64) << 32 | self.second)


@dataclass(frozen=True, eq=False)
class Records:
    """One record stands for all the equal rows of a table, unless they have different tags.

    Records are in an order that depends only on their contents, and that is as good as random.
    """

    is_link: bool  # whether there are two tables
    names: list[Any]  # of all the columns
    columns: list[Column]  # those that are no ids
    of_rows: Integers  # the record of each row of the tables, one table after another
    # By record:
    cells: Integers  # its cell in each column, where cell 0 is empty
    sides: Integers  # its table
    blocks: Integers
    contents: NDArray[np.uint64]  # a hash of its block and cells
    # By cell:
    starts: Integers  # where its `features` start
    features: Integers
    ranks: Floats  # of its number, in its column
    # By feature:
    kinds: NDArray[np.uint8]
    hashes: NDArray[np.uint64]
    frequencies: Floats  # the number of records' cells that have it

    @classmethod
    def read(
        cls, tables: Sequence[Table], columns: Any, blocks: Any, tags: Integers, job: Job
    ) -> Self:
        """`tags` has a number for each row, and keeps apart those that a user has told apart."""
        compared, blocked = pair_columns(tables, columns, blocks)
        numbered_blocks = number_blocks(tables, blocked)
        read = [Column.read(tables, names, job) for names in steps(job, compared)]
        n_left = tables[0].n_rows
        used = [column for column in read if not column.is_id(n_left)] or read
        texts = ["", *chain.from_iterable(column.texts[1:] for column in used)]
        starts, cell_hashes, features, kinds, hashes = read_cells(texts, job)

        cells = np.empty((len(tags), len(used)), np.int32)
        contents = numbered_blocks.astype(np.uint64)
        offset = 0
        for position, column in enumerate(used):
            numbers = np.where(column.cells > 0, column.cells + offset, 0)
            cells[:, position] = numbers
            contents = _mix(contents, cell_hashes[numbers])
            offset += len(column.texts) - 1
        sides = (np.arange(len(tags)) >= n_left).astype(np.int32)
        keys = _mix(_mix(contents, sides), tags)
        _, firsts, of_rows = np.unique(keys, return_index=True, return_inverse=True)
        cells = cells[firsts]
        counts = np.bincount(cells.ravel(), minlength=len(texts))
        ranks = [np.full(1, np.nan, np.float32), *(column.ranks[1:] for column in used)]
        return cls(
            len(tables) == 2,
            [column.name for column in read],
            used,
            of_rows,
            cells,
            sides[firsts],
            numbered_blocks[firsts],
            contents[firsts],
            starts,
            features,
            np.concatenate(ranks),
            kinds,
            hashes,
            np.bincount(features, np.repeat(counts, np.diff(starts)), len(kinds)).astype(float),
        )

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def weights(self) -> Floats:
        """Each feature's idf."""
        frequencies = np.minimum(self.frequencies, len(self))
        return np.asarray(np.log1p((len(self) + _IDF_SMOOTHING) / (frequencies + 1)), np.float32)

    @cached_property
    def sizes(self) -> Integers:
        """How many features each record's cells have."""
        return np.asarray(np.diff(self.starts).astype(np.int32)[self.cells].sum(axis=1))

    @cached_property
    def n_copies(self) -> Integers:
        return np.bincount(self.of_rows, minlength=len(self))

    def are_equal(self, pairs: Pairs) -> NDArray[np.bool_]:
        is_equal = self.contents[pairs.first] == self.contents[pairs.second]
        return np.asarray(is_equal & (self.sizes[pairs.first] > 0))

    def candidates(self, given: Pairs, job: Job) -> Pairs:
        """Return the pairs that share rare features, those of equal records, and those `given`."""
        n_keys = int(self.sizes.sum())
        is_small = n_keys <= _MAX_KEYS_OF_A_SMALL_TABLE
        with part_of(job, 0.3):
            index = KeyIndex(self, np.empty(0, np.float32) if is_small else self._rarities, job)
        k = min(max(_N_CANDIDATES // max(len(self), 1), _MIN_CANDIDATES), _MAX_CANDIDATES)
        k = max(k // 2, _MIN_CANDIDATES) if self.is_link else k
        window = _ENTRIES_TO_READ // max(n_keys, 1) if is_small else _WINDOW_OF_A_LARGE_TABLE
        rows = np.arange(len(self), dtype=np.int32)
        with part_of(job, 0.7):
            found = index.search(self.is_link, k, window, job)
        del index
        similar = Pairs(np.repeat(rows, k), found.ravel()).take(found.ravel() >= 0)
        codes = self.ordered(similar.plus(self._equal_pairs(), given)).codes
        codes.sort()
        codes = codes[np.diff(codes, prepend=-1) > 0]
        return Pairs((codes >> 32).astype(np.int32), codes.astype(np.int32))

    def ordered(self, pairs: Pairs) -> Pairs:
        a, b = pairs
        is_swapped = self.sides[a] > 0 if self.is_link else a > b
        return Pairs(np.where(is_swapped, b, a), np.where(is_swapped, a, b))

    @property
    def _rarities(self) -> Floats:
        """Words come before 3-grams. A number is mostly a word too, and one cell's is no use."""
        rarities = self.frequencies * np.where(self.kinds == Kind.TRIGRAM, len(self), 1)
        # Ties are broken alike in any order of the rows.
        rarities *= 1 + self.hashes / 2.0**74
        is_useless = (self.kinds == Kind.NUMBER) | (self.frequencies < 2)
        return np.where(is_useless, np.inf, rarities).astype(np.float32)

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
