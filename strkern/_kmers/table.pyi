from typing import final

from .._core.runtime.job import Job
from .._core.runtime.types import Floats, Integers
from .._core.samples.sequences import Sequences

def window_codes(sequences: Sequences, length: int, job: Job) -> Integers: ...

@final
class PlacedWindows:
    def __init__(
        self, codes: Integers, starts: Integers, stops: Integers, weights: Floats | None
    ) -> None: ...
    def add_to(self, table: Floats, coef: Floats) -> None: ...
    def sums_in(self, table: Floats, job: Job) -> Floats: ...

def convolve(
    table: Floats, size: int, length: int, eigenvalues: Floats, job: Job, fixed: int | None = None
) -> None: ...
