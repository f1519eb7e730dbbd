from .._core.runtime.job import Job
from .._core.runtime.types import Floats, Integers

def share_by_pairs(
    x: Integers,
    x_weights: Floats,
    z: Integers,
    z_weights: Floats,
    length: int,
    by_distance: Floats,
    job: Job,
) -> Floats: ...
