from collections.abc import Callable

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
