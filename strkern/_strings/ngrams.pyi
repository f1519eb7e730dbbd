from .._core.runtime.job import Job
from .._core.runtime.types import Integers
from .._core.samples.numbering import Numbering
from .._core.samples.sequences import Sequences

def number_ngrams(
    sequences: Sequences, min_length: int, max_length: int, numbering: Numbering, job: Job
) -> tuple[Integers, Integers, Integers, Integers]: ...
