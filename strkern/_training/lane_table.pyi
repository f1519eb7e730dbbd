from typing import Any, final

from .._core.features.frequencies import SharedRows
from .._core.features.products import Multipliers
from .._core.runtime.job import Job
from .._core.runtime.types import Floats, Integers

@final
class LaneTable:
    rows: SharedRows
    cells: Any
    def __init__(
        self,
        rows: SharedRows,
        weights: Floats,
        width: int,
        multipliers: Multipliers | None,
        first: int,
        job: Job,
    ) -> None: ...
    def weights(self, lane: int) -> Floats: ...
    def add(self, steps: Floats, job: Job) -> None: ...
    def whole_weights(
        self, features: Integers, n_levels: float
    ) -> tuple[Integers, Integers, Integers, Floats]: ...
    def copy_model(self, other: LaneTable) -> None: ...
    def self_values(self, samples: Integers, job: Job) -> Floats: ...
    def scores(self, samples: Integers, job: Job) -> Floats: ...
    def singleton_values(self, samples: Integers, is_held_out: Any) -> Floats: ...
