from collections.abc import Callable

from ..runtime.job import Job
from ..runtime.types import Floats
from ..samples.sequences import Sequences
from .postings import Postings

class Collector: ...

class Collection:
    def __init__(self, n_samples: int, n_columns: int, counting: int) -> None: ...
    def gather(
        self, make_collector: Callable[[], Collector], n_parts: int, job: Job
    ) -> tuple[Postings, Floats]: ...

class CountedSymbols(Collector):
    def __init__(self, sequences: Sequences, weights: Floats) -> None: ...
