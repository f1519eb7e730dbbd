from typing import final

from .._core.runtime.job import Job
from .._core.samples.sequences import Sequences

@final
class SuffixArray:
    size: int
    def __init__(self, sequences: Sequences, max_length: int, job: Job) -> None: ...
