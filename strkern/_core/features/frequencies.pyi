import numpy as np
from numpy.typing import NDArray

from ..runtime import Floats, Integers, Job
from .rows import Rows

def sort_by_frequency(
    frequencies: Integers, weights: Floats, factors: Floats, min_df: int
) -> tuple[Integers, Floats]: ...
def renumber(rows: Rows, numbers: Integers, damps: bool, job: Job) -> None: ...

class SharedRows:
    n_samples: int
    n_features: int
    n_entries: int
    singleton_values: Floats
    owners: Integers
    signatures: NDArray[np.uint64]
    def __init__(
        self, rows: Rows, numbers: Integers, weights: Floats, n_features: int, damps: bool, job: Job
    ) -> None: ...
    @staticmethod
    def of_all(rows: Rows, n_features: int) -> SharedRows: ...
    def squares_by_feature(self, factors: Floats) -> Floats: ...
    def count_repeats(self, samples: Integers, groups: Integers) -> Integers: ...
    def count_features(self, samples: Integers) -> tuple[Integers, Integers]: ...
