import numpy as np
from numpy.typing import NDArray

from .._core.features.rows import Rows
from .._core.runtime import Integers, Job
from .._core.samples import Sequences

class NgramNumbering:
    def spellings(self) -> Integers: ...

def count_ngrams(
    sequences: Sequences,
    lengths: range,
    listing: str,
    numbering: NgramNumbering,
    learns: bool,
    job: Job,
) -> tuple[Rows, Integers, Integers]: ...
def hash_passages(texts: list[object], mask: np.uint64) -> NDArray[np.uint64]: ...
