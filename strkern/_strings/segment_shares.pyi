from .._core.runtime.job import Job
from .._core.runtime.types import Floats
from .automaton import Segments

def position_shares(segments: Segments, rates: Floats, by_length: Floats, job: Job) -> Floats: ...
