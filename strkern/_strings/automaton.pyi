from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from .._core.runtime.job import Job
from .._core.runtime.types import Floats

SEGMENT: np.dtype[Any]

@final
class Segments:
    def table(self) -> NDArray[Any]: ...

def position_shares(segments: Segments, rates: Floats, by_length: Floats, job: Job) -> Floats: ...
