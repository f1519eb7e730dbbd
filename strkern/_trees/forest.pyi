from array import array
from typing import Self, final

from .._core.runtime.job import Job
from .._core.runtime.types import Integers
from .._core.samples.sequences import Numbering, Sequences

MAX_NODES: int

@final
class Trees:
    labels: Sequences
    sizes: Integers
    def __init__(self, labels: Sequences, sizes: Integers) -> None: ...

@final
class TreeEncoder:
    def __init__(self) -> None: ...
    def add_nodes(self, labels: list[str], sizes: array[int]) -> None: ...
    def add_brackets(self, text: str) -> None: ...
    def finish(self) -> Trees: ...

def number_subtrees(
    trees: Trees, numbering: Numbering, job: Job, productions: bool = False
) -> Integers: ...

@final
class Forest:
    def __init__(self, partial: bool, n_smoothed: int) -> None: ...
    def build(self, trees: Trees, start: int, stop: int, job: Job) -> Self: ...
    def count_cells(self, trees: Trees, i: int, job: Job) -> float: ...
