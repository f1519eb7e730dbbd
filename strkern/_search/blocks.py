"""Blocking keys: only samples with equal keys are compared."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from .._core.runtime.types import Integers
from .._core.samples.containers import Samples, describe, is_frame, is_missing

NO_BLOCK = -1


def read_keys(blocks: Any, n_samples: int) -> list[Hashable]:
    """Return a key for each sample. A row of a table is one key, and missing values are equal."""
    if isinstance(blocks, str):
        raise TypeError(
            f"blocks is {blocks!r}; expected a key for each sample, such as table[{blocks!r}]"
        )
    keys = Samples.of(blocks, "blocks")
    if len(keys) != n_samples:
        raise ValueError(f"blocks has {len(keys)} keys for {n_samples} samples; give one for each")
    rows = keys.data.itertuples(index=False, name=None) if is_frame(keys.data) else keys.rows()
    return [key if type(key) is str else _key(key, keys.name(i)) for i, key in enumerate(rows)]


def _key(value: Any, name: str) -> Hashable:
    if isinstance(value, tuple | list | np.ndarray):
        parts = tuple(_key(part, name) for part in value)
        return parts[0] if len(parts) == 1 else parts
    if not isinstance(value, Hashable):
        raise TypeError(f"{name} is {describe(value)}; expected a text, a number or a tuple")
    return None if is_missing(value) else value


class BlockNumbers:
    """Numbers the fitted samples' keys. Without keys, all samples are in block 0."""

    def __init__(self, keys: list[Hashable] | None, n_samples: int) -> None:
        self.numbers = {key: number for number, key in enumerate(dict.fromkeys(keys or ()))}
        self.fitted = self._look_up(keys) if keys else np.zeros(n_samples, np.int64)

    def _look_up(self, keys: list[Hashable]) -> Integers:
        return np.array([self.numbers.get(key, NO_BLOCK) for key in keys], np.int64)

    def of_queries(self, blocks: Any, n_queries: int) -> Integers:
        """Return each query's block, or `NO_BLOCK` if no fitted sample has its key."""
        if blocks is None and self.numbers:
            raise ValueError("The index was fitted with blocks. Pass blocks=, a key for each query")
        if blocks is None:
            return np.zeros(n_queries, np.int64)
        if not self.numbers:
            raise ValueError("The index was fitted without blocks. Pass blocks= to fit as well")
        return self._look_up(read_keys(blocks, n_queries))
