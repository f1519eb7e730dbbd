from typing import final

from .._core.gram import Engine
from .._core.runtime import Floats, Job
from .._core.samples import Sequences

LANES: int

def bytes_per_cell(n_symbols: int, window: int) -> int: ...

class WindowScores(Engine):
    def __init__(
        self,
        sequences: Sequences,
        window: int,
        weights: Floats,
        aligned: bool = False,
        two_strands: bool = False,
        position_weights: Floats | None = None,
    ) -> None: ...

def sliced_lanes(job: Job, window: int, n_distances: int, n_cells: int) -> int: ...

@final
class SlicedWindows(Engine):
    def __init__(
        self, job: Job, sequences: Sequences, window: int, weights: Floats, two_strands: bool
    ) -> None: ...
