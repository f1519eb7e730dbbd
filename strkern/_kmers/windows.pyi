from .._typing import Floats
from .gram import Engine
from .sequences import Sequences

LANES: int

def bytes_a_cell(n_symbols: int, window: int) -> int: ...

class WindowScores(Engine):
    def __init__(
        self, sequences: Sequences, window: int, weights: Floats, aligned: bool
    ) -> None: ...
