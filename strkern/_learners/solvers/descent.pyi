from ..._core.runtime.job import Job
from ..._core.runtime.types import Floats
from .primal import Primal
from .problem import Block, Problem

class Descent:
    budget: float
    def __init__(
        self,
        primal: Primal,
        problem: Problem,
        block: Block,
        intercept: float,
        budget: float,
        seed: int,
    ) -> None: ...
    def solve(self, tolerance: float, job: Job) -> None: ...
    def gradients(self) -> Floats: ...
