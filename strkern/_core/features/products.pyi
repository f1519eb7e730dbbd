from typing import Any, final

from ..runtime.job import Job
from ..runtime.types import Floats, Integers
from .rows import Rows

@final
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
    def to_array(self, n_features: int, first: int, width: int) -> Floats: ...
    def of_singletons(self, owners: Integers, first: int, width: int) -> Floats: ...
    def cache(self, n_cells: int) -> None: ...
    def weighted_sums(
        self, rows: Rows, weights: Floats, later_weights: Floats, job: Job
    ) -> Floats: ...

CELLS_PER_ENTRY: float

@final
class ProductTable:
    def __init__(
        self,
        rows: Rows,
        n_features: int,
        coef: Floats,
        job: Job,
        multipliers: Multipliers | None = None,
    ) -> None: ...
    def score(self, rows: Rows, weights: Floats, job: Job) -> Floats: ...
    def combined(self, output_signs: Floats) -> Floats: ...
