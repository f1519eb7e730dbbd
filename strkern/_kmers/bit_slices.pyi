from .._core.gram.builder import Engine
from .._core.runtime.job import Job
from .._core.runtime.types import Floats
from .._core.samples.sequences import Sequences

def lane_count(job: Job) -> int: ...
def can_slice(window: int, n_distances: int, n_symbols: int, longest: int) -> bool: ...

class SlicedWindows(Engine):
    def __init__(
        self, job: Job, sequences: Sequences, window: int, weights: Floats, two_strands: bool
    ) -> None: ...
