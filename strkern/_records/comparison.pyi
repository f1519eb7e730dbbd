from enum import IntFlag

import numpy as np
from numpy.typing import NDArray

from .._core.runtime import Floats, Integers, Job
from .records import Records

class Kind(IntFlag):
    TRIGRAM = 0
    WORD = 1
    NUMBER = 2

class Measure(IntFlag):
    COSINE = 0
    SAMENESS = 1
    COVERAGE = 2
    NUMBER_COVERAGE = 3
    NEARNESS = 4
    CONFLICT = 5
    N_MEASURES = 6

def read_cells(
    texts: list[str], job: Job
) -> tuple[Integers, NDArray[np.uint64], Integers, NDArray[np.uint8], NDArray[np.uint64]]: ...

class Comparison:
    def __init__(self, records: Records, job: Job) -> None: ...
    def measures(self, first: Integers, second: Integers, job: Job) -> Floats: ...
