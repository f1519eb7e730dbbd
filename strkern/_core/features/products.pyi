from ..runtime.job import Job
from ..runtime.types import Floats
from .multipliers import Multipliers
from .rows import Rows

CELLS_PER_ENTRY: float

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
