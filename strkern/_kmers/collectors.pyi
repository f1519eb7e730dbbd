import numpy as np
from numpy.typing import NDArray

from .._typing import Floats, Integers
from .collect import Collector
from .sequences import Sequences

class MaskedWindows(Collector):
    def __init__(self, sequences: Sequences, kept: NDArray[np.uint8], weights: Floats) -> None: ...

class Neighbourhoods(Collector):
    def __init__(self, sequences: Sequences, window: int, neighbours: Integers) -> None: ...
