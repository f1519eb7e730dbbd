from collections.abc import Callable

from .._typing import Floats
from .job import Job
from .postings import Postings

class Collector: ...

class Collection:
    def __init__(self, n_samples: int, n_columns: int, counting: int) -> None: ...
    def gather(
        self, make_collector: Callable[[], Collector], n_parts: int, job: Job
    ) -> tuple[Postings, Floats]: ...
