from ..runtime.job import Job
from ..runtime.types import Floats, Integers
from .rows import Rows

def export_rows(
    terms: list[tuple[Rows, Integers, Floats, Floats, bool]], n_samples: int, job: Job
) -> tuple[Floats, Integers, Integers]: ...
