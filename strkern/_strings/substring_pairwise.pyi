from .._typing import Floats
from .gram import Engine
from .sequences import Sequences

class PairwiseSubstrings(Engine):
    def __init__(
        self, sequences: Sequences, weight_up_to: Floats, min_length: int, decays: bool
    ) -> None: ...
