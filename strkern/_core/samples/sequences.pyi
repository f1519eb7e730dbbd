from collections.abc import Sequence
from typing import Any

from ..runtime.job import Job
from ..runtime.types import Integers

class Sequences:
    symbols: Integers
    offsets: Integers
    vocabulary: list[Any]
    n_samples: int
    def __init__(self, symbols: Integers, offsets: Integers, vocabulary: list[Any]) -> None: ...
    @property
    def lengths(self) -> Integers: ...

def encode(samples: list[Sequence[Any]]) -> Sequences: ...
def encode_texts(strings: list[str], by_words: bool, padded: bool, job: Job) -> Sequences: ...
