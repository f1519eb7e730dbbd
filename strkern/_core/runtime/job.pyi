from collections.abc import Callable
from typing import TypeVar

_Result = TypeVar("_Result")

HAS_OPENMP: bool
WIDEST_SIMD: int

def max_threads() -> int: ...

class Job:
    n_threads: int
    simd: int
    done: float
    share: float
    def __init__(
        self, n_threads: int, simd: int, report: Callable[[float], None] | None = None
    ) -> None: ...
    def check_in(self) -> None: ...
    def map(self, function: Callable[[int, Job], _Result], n_items: int) -> list[_Result]: ...
