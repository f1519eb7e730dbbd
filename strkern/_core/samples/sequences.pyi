from collections.abc import Sequence
from typing import Any, final

from ..runtime.job import Job
from ..runtime.types import Integers

def words(string: str) -> list[str]: ...

@final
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

@final
class Numbering:
    first: int
    def __init__(self, known: Numbering | None = None) -> None: ...
    def __len__(self) -> int: ...
    def pairs(self) -> Integers: ...
