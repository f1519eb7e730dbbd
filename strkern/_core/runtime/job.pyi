from collections.abc import Callable
from typing import TypeVar

_Result = TypeVar("_Result")

HAS_OPENMP: bool
HAS_AVX2: bool

def max_threads() -> int: ...

class Job:
    n_threads: int
    avx2: bool
    done: float
    share: float
    def __init__(
        self, n_threads: int, avx2: bool, report: Callable[[float], None] | None = None
    ) -> None: ...
    def check_in(self) -> None: ...
    def map(self, function: Callable[[int, Job], _Result], n_items: int) -> list[_Result]: ...
