from ..._core.gram import Engine
from ..._core.runtime import Floats, Integers, Job
from ..._core.samples import Sequences
from ..._lexicon.similarity import Similarities

class SubsequenceTables(Engine):
    def __init__(
        self,
        job: Job,
        sequences: Sequences,
        min_length: int,
        max_length: int,
        decay: float,
        similarities: Similarities | None = None,
    ) -> None: ...

class SubsequenceMatches(SubsequenceTables):
    def __init__(
        self, job: Job, sequences: Sequences, shortest: int, longest: int, decay: float, size: int
    ) -> None: ...

def subsequence_features(
    sequences: Sequences,
    samples: Integers,
    first_symbol: int,
    min_length: int,
    max_length: int,
    decay: float,
    job: Job,
) -> Floats: ...
