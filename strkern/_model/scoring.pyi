from collections.abc import Callable
from typing import Any, final

from .._core.runtime import Floats, Integers, Job

MAX_LENGTH: int

@final
class NgramTable:
    def __init__(self, term: Any) -> None: ...
    def find(self, samples: Any, job: Job) -> tuple[Integers, Integers, Floats]: ...

class Scorer:
    def __init__(self, tables: list[NgramTable]) -> None: ...
    def add_scores(
        self, inputs: list[Any], scores: Floats, simd: int, open_job: Callable[[], Any]
    ) -> None: ...
