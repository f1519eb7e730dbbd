"""Sorts the fitted samples into blocks, and finds those that are copies in features and spelling.

Only samples with equal blocking keys are compared. Only the first of some copies is compared with
a query, or n equal names would cost n².
"""

from collections.abc import Hashable
from typing import Any, NamedTuple, Self

import numpy as np

from .._core.kernel import Kernel
from .._core.runtime import Integers
from .._core.samples import Samples
from .._core.samples.cells import categories_of, spell
from .._core.samples.copies import first_copies
from .._core.samples.tables import table_names
from .encoding import SampleEncoder

NO_BLOCK = -1
_Names = list[Any] | None


def read_keys(blocks: Any, n_samples: int, columns: _Names = None) -> tuple[list[Hashable], _Names]:
    """Return a key for each sample, and a table's names. A row is one key, in `columns`' order."""
    if isinstance(blocks, str):
        raise TypeError(f"blocks is {blocks!r}; give a key for each sample, as table[{blocks!r}]")
    keys = Samples.of(blocks, "blocks")
    if len(keys) != n_samples:
        raise ValueError(f"blocks has {len(keys)} keys for {n_samples} samples; give one for each")
    names = table_names(keys)
    if names and columns and names != columns:
        if len(names) != len(columns):
            raise ValueError(f"blocks has the columns {names}; give those of fit, {columns}")
        # A column under a new name takes the next place that is free.
        renamed = [name for name in names if name not in columns]
        order = [name if name in names or not renamed else renamed.pop(0) for name in columns]
        rows = zip(*(keys.column(name).data for name in order), strict=True)
        keys = Samples(list(rows), keys.name)
    return categories_of(keys), names or None


def _as_text(key: Any, respells: bool = False) -> Hashable:
    """Return the key with its numbers and dates as text. `respells` reads them in texts too."""
    if isinstance(key, tuple):
        return tuple(_as_text(part, respells) for part in key)
    return key if key is None or (isinstance(key, str) and not respells) else spell(key)


class BlockNumbers:
    """Numbers the fitted samples' keys. Without keys, all samples are in block 0."""

    def __init__(self, keys: list[Hashable] | None, n_samples: int, columns: _Names) -> None:
        self.columns = columns
        texts = dict.fromkeys(map(_as_text, dict.fromkeys(keys or ())))
        self.numbers = {text: number for number, text in enumerate(texts)}
        for text in texts:
            self.numbers.setdefault(_as_text(text, respells=True), self.numbers[text])
        self.fitted = self._look_up(keys) if keys else np.zeros(n_samples, np.int64)

    def _look_up(self, keys: list[Hashable]) -> Integers:
        numbers = {}
        for key in dict.fromkeys(keys):
            respelled = self.numbers.get(_as_text(key, respells=True), NO_BLOCK)
            numbers[key] = self.numbers.get(_as_text(key), respelled)
        return np.array([numbers[key] for key in keys], np.int64)

    def of_queries(self, blocks: Any, n_queries: int) -> Integers:
        """Return each query's block, or `NO_BLOCK` if no fitted sample has its key."""
        if blocks is None and self.numbers:
            raise ValueError("The index was fitted with blocks. Pass blocks=, a key for each query")
        if blocks is None:
            return np.zeros(n_queries, np.int64)
        if not self.numbers:
            raise ValueError("The index was fitted without blocks. Pass blocks= to fit as well")
        return self._look_up(read_keys(blocks, n_queries, self.columns)[0])


class Spellings:
    """Numbers the fitted samples by their exact texts. All those that have none get 0."""

    def __init__(self, kernel: Kernel, samples: Samples) -> None:
        self.columns = [name for name, kind in (kernel._columns or {}).items() if kind == "text"]
        self.numbers: dict[Hashable, int] = {None: 0}
        found = [self.numbers.setdefault(text, len(self.numbers)) for text in self._texts(samples)]
        self.fitted = np.array(found, np.int64)
        del self.numbers[None]

    def _texts(self, samples: Samples) -> list[Hashable]:
        if self.columns:
            cells = (_texts_in(samples.column(name)) for name in self.columns)
            return [None if None in row else row for row in zip(*cells, strict=True)]
        return _texts_in(samples)

    def of_queries(self, samples: Samples) -> Integers:
        """Return each query's number, or -1 if no fitted sample has its text."""
        return np.array([self.numbers.get(text, -1) for text in self._texts(samples)], np.int64)


def _texts_in(samples: Samples) -> list[Hashable]:
    cells = samples.data if isinstance(samples.data, list) else [None] * len(samples)
    return [cell if isinstance(cell, str | bytes) else None for cell in cells]


class Catalog(NamedTuple):
    """The samples that stand for their copies, by block."""

    distinct: Integers  # their positions, by block and then by rising self-value
    block_starts: Integers  # where each block starts in `distinct`, and where the last one stops
    next_copies: Integers  # for each fitted sample, its next copy in its block, or -1

    @classmethod
    def of(cls, encoder: SampleEncoder, blocks: Integers, spellings: Integers) -> Self:
        samples, features, vectors, _ = encoder.fitted
        # Two samples are equal in all of these only if they are copies.
        numberings = [first_copies(each) for each in vectors]
        if features is not None:
            numberings.append(_first_equal_rows(features))
        if encoder.implicit is not None:
            columns = [samples.column(name) for name in encoder.implicit._columns or ()]
            numberings += [first_copies(each.rows()) for each in columns or [samples]]
        keys = np.array([*numberings, spellings, blocks])
        order = np.lexsort(keys)
        is_copy = (np.diff(keys[:, order]) == 0).all(axis=0)
        next_copies = np.full(len(blocks), -1, np.int64)
        next_copies[order[:-1][is_copy]] = order[1:][is_copy]
        firsts = order[np.append(True, ~is_copy)]
        distinct = firsts[np.lexsort((encoder.fitted.self_values[firsts], blocks[firsts]))]
        return cls(distinct, np.append(0, np.bincount(blocks[distinct]).cumsum()), next_copies)


def _first_equal_rows(matrix: Any) -> Integers:
    """Find equal sparse rows by a random projection, and confirm them entry by entry."""
    projections = matrix @ np.random.default_rng(0).random(matrix.shape[1])
    _, firsts, groups = np.unique(projections, return_index=True, return_inverse=True)
    firsts = firsts[groups]
    copies = np.flatnonzero(firsts != np.arange(len(firsts)))
    unequal = copies[np.diff((matrix[copies] - matrix[firsts[copies]]).indptr) > 0]
    firsts[unequal] = unequal
    return np.asarray(firsts)
