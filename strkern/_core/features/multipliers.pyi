from typing import Any

from ..runtime.job import Job
from ..runtime.types import Floats, Integers
from .rows import Rows

class Multipliers:
    def __init__(self, table: Floats, places: Integers, exceptions: Any) -> None: ...
    def weighted_sums(
        self, rows: Rows, weights: Floats, later_weights: Floats, job: Job
    ) -> Floats: ...
