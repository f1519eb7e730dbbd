from typing import Any, final

from .._core.runtime.job import Job
from .._core.runtime.types import Floats, Integers

MAX_LENGTH: int

@final
class NgramTable:
    def __init__(self, term: Any) -> None: ...
    def find(self, strings: list[str], job: Job) -> tuple[Integers, Integers, Floats]: ...

def score_texts(
    tables: list[NgramTable], strings: list[list[str]], intercepts: Floats, job: Job
) -> Floats: ...
