from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from ..runtime import Floats, Job
from ..samples import Sequences

class Postings:
    feature_array: NDArray[Any]
    posting_array: NDArray[Any]
    n_features: int
    def __init__(self, n_features: int, n_postings: int) -> None: ...

class Collector: ...

class Collection:
    def __init__(self, n_samples: int, n_columns: int, counting: int) -> None: ...
    def gather(
        self, make_collector: Callable[[], Collector], n_parts: int, job: Job
    ) -> tuple[Postings, Floats]: ...

class CountedSymbols(Collector):
    def __init__(self, sequences: Sequences, weights: Floats) -> None: ...
