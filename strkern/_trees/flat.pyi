from array import array

from .._typing import Integers
from .sequences import Sequences

MAX_NODES: int

class Trees:
    labels: Sequences
    sizes: Integers
    def __init__(self, labels: Sequences, sizes: Integers) -> None: ...

class TreeEncoder:
    def add_nodes(self, labels: list[str], sizes: array[int]) -> None: ...
    def add_brackets(self, text: str) -> None: ...
    def finish(self) -> Trees: ...
