from typing import Any

from numpy.typing import NDArray

from .._typing import Floats
from .job import Job

class Segments:
    def table(self) -> NDArray[Any]: ...
    def spread(self, by_segment: Floats, by_length: Floats, job: Job) -> Floats: ...
