from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.runtime.job import Job
from .._core.runtime.types import Floats

SEGMENT: np.dtype[Any]

class Segments:
    def table(self) -> NDArray[Any]: ...
    def spread(self, by_segment: Floats, by_length: Floats, job: Job) -> Floats: ...
