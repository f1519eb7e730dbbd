from typing import Any

import numpy as np
from numpy.typing import NDArray

SEGMENT: np.dtype[Any]

class Segments:
    def table(self) -> NDArray[Any]: ...
