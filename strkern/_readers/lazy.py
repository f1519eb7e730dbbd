"""Columns that cost nothing until they are read."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any


class LazyColumns(Sequence[list[Any]]):
    """Each column is built by its function, once."""

    def __init__(self, builders: Sequence[Callable[[], list[Any]]]) -> None:
        self._builders = [cache(build) for build in builders]

    def __len__(self) -> int:
        return len(self._builders)

    def __getitem__(self, index: Any) -> Any:
        return self._builders[index]()
