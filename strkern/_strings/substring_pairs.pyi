from typing import final

from .._core.gram import Engine
from .._core.runtime import Floats
from .._core.samples import Sequences

@final
class PairwiseSubstrings(Engine):
    def __init__(
        self, sequences: Sequences, weight_up_to: Floats, min_length: int, decays: bool
    ) -> None: ...

@final
class StreamedSubstrings(Engine):
    def __init__(self, sequences: Sequences, weight_up_to: Floats, counting: int) -> None: ...
