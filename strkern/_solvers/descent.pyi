from typing import final

from .._core.runtime import Floats, Integers, Job
from .design import Design
from .problem import Block
from .solve import Output

class Primal:
    def __init__(self, design: Design, coef: Floats, job: Job) -> None: ...
    def scores(self, job: Job) -> Floats: ...
    def correct_mistakes(self, samples: Integers, signs: Floats) -> Floats: ...

@final
class Descent:
    budget: float
    def __init__(self, primal: Primal, output: Output, block: Block, seed: int) -> None: ...
    def solve(self, tolerance: float, job: Job) -> Floats: ...
