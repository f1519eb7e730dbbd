from typing import final

from .._core.gram.builder import Engine
from .._core.runtime.job import Job
from .._core.runtime.types import Floats, Integers
from .._core.samples.sequences import Sequences

@final
class PairwiseSubstrings(Engine):
    def __init__(
        self, sequences: Sequences, weight_up_to: Floats, min_length: int, decays: bool
    ) -> None: ...

@final
class StreamedSubstrings(Engine):
    def __init__(self, sequences: Sequences, weight_up_to: Floats, counting: int) -> None: ...

def miss_and_run_rates(
    sequences: Sequences, rows: Integers, columns: Integers, job: Job
) -> tuple[float, float]: ...
