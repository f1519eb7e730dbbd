from typing import final

from .._core.runtime.job import Job
from .._core.runtime.types import Floats, Integers
from .index import Queries

class TooManyMatchesError(MemoryError): ...

@final
class Selection:
    def __init__(
        self,
        k: int,
        min_value: float,
        max_matches: int,
        queries: Queries,
        next_copies: Integers,
        spellings: Integers,
        penalties: Floats,
    ) -> None: ...
    def add_band(self, scores: Floats, queries: Integers, rows: Integers, job: Job) -> None: ...
    def arrays(self) -> tuple[Integers, Integers, Floats]: ...
