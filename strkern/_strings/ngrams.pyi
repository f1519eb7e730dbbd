from typing import final

import numpy as np
from numpy.typing import NDArray

from .._core.features.rows import Rows
from .._core.runtime.job import Job
from .._core.runtime.types import Integers
from .._core.samples.sequences import Sequences

@final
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
