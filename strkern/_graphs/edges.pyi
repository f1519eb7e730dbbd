from collections.abc import Iterable
from typing import Any

from .._core.runtime.types import Integers

class EdgeCollector:
    def add(self, nodes: Iterable[Any], around: list[dict[Any, Any]]) -> int: ...
    def finish(self) -> tuple[Integers, Integers]: ...
