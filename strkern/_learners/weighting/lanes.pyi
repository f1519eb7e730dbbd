from typing import Any

from ..._core.features.rows import Rows
from ..._core.runtime.job import Job
from ..._core.runtime.types import Floats, Integers

LANES: int

class LaneTable:
    cells: Floats
    def __init__(
        self,
        rows: Rows,
        weights: Floats,
        by_rank: Floats,
        ranks: Integers,
        pairs: Any,
        outputs: Integers,
    ) -> None: ...
    def self_values(self, job: Job) -> Floats: ...

class LaneDescent:
    converged: bool
    def __init__(
        self,
        tables: list[LaneTable],
        scales: list[Floats],
        unshared: Floats,
        diagonal: Floats,
        signs: Floats,
        ridge: Floats,
        coef: Floats,
        intercepts: Floats,
        seed: int,
    ) -> None: ...
    def solve(self, tolerance: float, job: Job) -> Floats: ...
    def scores_of(self, samples: Integers) -> Floats: ...
