from typing import Any

from ..runtime import Floats, Integers, Job
from .rows import Rows

class Multipliers:
    n_outputs: int
    def __init__(
        self,
        by_frequency: Floats,
        ranks: Integers,
        exceptions: Any,
        of_members: Floats,
        owners: Integers,
        classes: Any,
    ) -> None: ...
    def of_features(self, features: Integers, first: int, width: int) -> Floats: ...
    def to_array(self, n_features: int, first: int, width: int) -> Floats: ...
    def of_singletons(self, owners: Integers, first: int, width: int) -> Floats: ...
    def weighted_sums(
        self, rows: Rows, weights: Floats, later_weights: Floats, job: Job
    ) -> Floats: ...
