from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .._typing import Floats, Integers
from .gram import Engine
from .job import Job
from .segments import Segments
from .sequences import Sequences

class SubstringIndex:
    def __init__(
        self, support: Sequences, weight_up_to: Floats, counting: int, job: Job
    ) -> None: ...
    def __len__(self) -> int: ...
    def weigh(self, coef: Floats, signatures: NDArray[np.uint64], job: Job) -> None: ...
    def score(
        self,
        own: Sequences,
        symbols: Integers,
        own_weights: Floats,
        make_engine: Callable[[], Engine] | None,
        job: Job,
    ) -> tuple[Floats, Floats]: ...
    def segments(self, symbols: Integers, job: Job) -> Segments: ...
    def credits(self, segments: Segments) -> Floats: ...
    def states(self) -> tuple[Integers, Integers, Integers, NDArray[np.uint64], Floats]: ...
