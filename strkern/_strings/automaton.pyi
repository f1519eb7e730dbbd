from typing import Any, final

import numpy as np
from numpy.typing import NDArray

SEGMENT: np.dtype[Any]

@final
class Segments:
    def table(self) -> NDArray[Any]: ...
