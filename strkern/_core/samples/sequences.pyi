from collections.abc import Sequence
from typing import Any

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
def words(text: str) -> list[str]: ...
def encode_words(texts: list[str]) -> Sequences: ...
