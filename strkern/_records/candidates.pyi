from typing import Any

from .._core.runtime.job import Job
from .._core.runtime.types import Floats, Integers

class KeyIndex:
    def __init__(self, records: Any, rarities: Floats, job: Job) -> None: ...
    def search(
        self, rows: Integers, sides: Integers, k: int, window: int, job: Job
    ) -> Integers: ...
