"""Blocking keys: only samples with equal keys are compared."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from .._core.runtime.types import Integers
from .._core.samples.categories import categories_of
from .._core.samples.containers import Samples
from .._core.samples.spelling import spell
from .joining import table_names

NO_BLOCK = -1


def read_keys(
    blocks: Any, n_samples: int, columns: list[Any] | None = None
) -> tuple[list[Hashable], list[Any] | None]:
    """Return a key for each sample, and a table's names. A row is one key, in `columns`' order."""
    if isinstance(blocks, str):
        raise TypeError(
            f"blocks is {blocks!r}; expected a key for each sample, such as table[{blocks!r}]"
        )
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
    return categories_of(keys), names


def _as_text(key: Any, respells: bool = False) -> Hashable:
    """Return the key with its numbers and dates as text. `respells` reads them in texts too."""
    if isinstance(key, tuple):
        return tuple(_as_text(part, respells) for part in key)
    return key if key is None or (isinstance(key, str) and not respells) else spell(key)


class BlockNumbers:
    """Numbers the fitted samples' keys. Without keys, all samples are in block 0."""

    def __init__(
        self, keys: list[Hashable] | None, n_samples: int, columns: list[Any] | None
    ) -> None:
        self.columns = columns
        texts = dict.fromkeys(map(_as_text, dict.fromkeys(keys or ())))
        self.numbers = {text: number for number, text in enumerate(texts)}
        for text in texts:
            self.numbers.setdefault(_as_text(text, respells=True), self.numbers[text])
        self.fitted = self._look_up(keys) if keys else np.zeros(n_samples, np.int64)

    def _number(self, key: Hashable) -> int:
        respelled = self.numbers.get(_as_text(key, respells=True), NO_BLOCK)
        return self.numbers.get(_as_text(key), respelled)

    def _look_up(self, keys: list[Hashable]) -> Integers:
        numbers = {key: self._number(key) for key in dict.fromkeys(keys)}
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
