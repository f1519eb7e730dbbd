from typing import final

import numpy as np
from numpy.typing import NDArray

from .._core.gram.postings import Collector
from .._core.runtime.types import Floats, Integers
from .._core.samples.sequences import Sequences

@final
class MaskedWindows(Collector):
    def __init__(self, sequences: Sequences, kept: NDArray[np.uint8], weights: Floats) -> None: ...

@final
class Neighbourhoods(Collector):
    def __init__(self, sequences: Sequences, window: int, neighbours: Integers) -> None: ...
