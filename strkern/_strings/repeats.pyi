from .._core.gram.postings import Postings
from .._core.runtime import Floats, Job
from .._core.samples import Sequences

class Repeats:
    n_features: int
    n_postings: int
    n_merged: float
    n_additions: float
    def __init__(
        self, sequences: Sequences, weight_up_to: Floats, min_length: int, n_columns: int, job: Job
    ) -> None: ...
    def postings(self, counting: int, job: Job) -> tuple[Postings, Floats]: ...
