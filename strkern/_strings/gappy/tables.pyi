from .._typing import Floats, Integers
from .gram import Engine
from .job import Job
from .sequences import Sequences
from .similarity import Similarities

class SubsequenceTables(Engine):
    def __init__(
        self,
        job: Job,
        sequences: Sequences,
        min_length: int,
        max_length: int,
        decay: float,
        similarities: Similarities | None = None,
    ) -> None: ...

def subsequence_features(
    sequences: Sequences,
    samples: Integers,
    first_symbol: int,
    min_length: int,
    max_length: int,
    decay: float,
    job: Job,
) -> Floats: ...
