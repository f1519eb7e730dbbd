from collections.abc import Callable
from typing import final

import numpy as np
from numpy.typing import NDArray

from .._core.gram.builder import Engine
from .._core.runtime.job import Job
from .._core.runtime.types import Floats, Integers
from .._core.samples.sequences import Sequences
from .automaton import Segments

@final
class SubstringIndex:
    support: Sequences
    def __init__(
        self, support: Sequences, weight_up_to: Floats, counting: int, job: Job
    ) -> None: ...
    def __len__(self) -> int: ...
    def weigh(self, coef: Floats, signatures: NDArray[np.uint64], job: Job) -> None: ...
    def score(
        self,
        texts: Sequences,
        symbols: Integers,
        self_weights: Floats,
        make_engine: Callable[[], Engine] | None,
        job: Job,
    ) -> tuple[Floats, Floats]: ...
    def segments(self, symbols: Integers, job: Job) -> Segments: ...
    def credits(self, segments: Segments) -> Floats: ...
    def states(self) -> tuple[Integers, Integers, Integers, NDArray[np.uint64], Floats]: ...
