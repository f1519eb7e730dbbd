from typing import final

from .._core.runtime.job import Job
from .._core.runtime.types import Floats, Integers
from .encoding import Queries
from .index import Index

class TooManyMatchesError(MemoryError): ...

@final
class Selection:
    penalties: Floats
    def __init__(
        self, index: Index, queries: Queries, k: int | None, min_value: float, max_matches: int
    ) -> None: ...
    def add_band(self, scores: Floats, queries: Integers, rows: Integers, job: Job) -> None: ...
    def arrays(self) -> tuple[Integers, Integers, Floats]: ...
