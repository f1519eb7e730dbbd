from typing import Any, final

from .._core.runtime import Floats, Integers, Job

@final
class LaneDescent:
    def __init__(
        self,
        terms: Any,
        signs: Floats,
        ridge: Floats,
        seed: int,
        vectors: Floats | None = None,
        gram: Floats | None = None,
    ) -> None: ...
    def aim(self, intercept: Floats, targets: Floats, is_one_sided: bool) -> None: ...
    def resume(self, coef: Floats, totals: Floats) -> None: ...
    def solve(
        self, held_out: Integers, tolerance: float, job: Job, max_passes: int = 1000
    ) -> bool: ...
    def coef(self) -> tuple[Floats, Floats]: ...
    def dense_scores(self, samples: Integers) -> Floats: ...
