from typing import final

import numpy as np
from numpy.typing import NDArray

from .._core.gram.postings import Collector
from .._core.runtime import Floats, Integers, Job
from .._core.samples import Sequences

def window_codes(sequences: Sequences, length: int, job: Job) -> Integers: ...
def convolve(
    table: Floats, size: int, length: int, eigenvalues: Floats, job: Job, fixed: int | None = None
) -> None: ...

@final
class MaskedWindows(Collector):
    def __init__(self, sequences: Sequences, kept: NDArray[np.uint8], weights: Floats) -> None: ...

@final
class Neighbourhoods(Collector):
    def __init__(self, sequences: Sequences, codes: Integers, neighbours: Integers) -> None: ...
