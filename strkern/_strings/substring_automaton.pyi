from .._typing import Floats, Integers
from .gram import Engine
from .job import Job
from .sequences import Sequences

class StreamedSubstrings(Engine):
    def __init__(self, sequences: Sequences, weight_up_to: Floats, counting: int) -> None: ...

def detour_rate(sequences: Sequences, rows: Integers, columns: Integers, job: Job) -> float: ...
