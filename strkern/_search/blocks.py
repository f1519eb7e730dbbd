"""Blocking keys: only samples with equal keys are compared."""

import warnings
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from .._core.runtime.types import Integers
from .._core.samples.categories import categories_of
from .._core.samples.containers import Samples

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
    return categories_of(keys)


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
        keys = read_keys(blocks, n_queries)
        own, fitted = _first_known(keys), _first_known(self.numbers)
        is_text = [isinstance(key, str) for key in (own, fitted) if key is not None]
        if len(set(is_text)) == 2 and all(key is None or key not in self.numbers for key in keys):
            warnings.warn(
                f"No query's block was fitted: the keys are like {own!r}, and those of fit like "
                f"{fitted!r}. Convert them to one type",
                stacklevel=5,
            )
        return self._look_up(keys)


def _first_known(keys: Iterable[Hashable]) -> Hashable:
    return next((key for key in keys if key is not None), None)
