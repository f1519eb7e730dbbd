from .job import Job
from .sequences import Sequences

class SuffixArray:
    size: int
    def __init__(self, sequences: Sequences, max_length: int, job: Job) -> None: ...
