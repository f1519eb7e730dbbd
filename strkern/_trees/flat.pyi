from array import array

from .._core.runtime.job import Job
from .._core.runtime.types import Integers
from .._core.samples.numbering import Numbering
from .._core.samples.sequences import Sequences

MAX_NODES: int

class Trees:
    labels: Sequences
    sizes: Integers
    def __init__(self, labels: Sequences, sizes: Integers) -> None: ...

class TreeEncoder:
    def add_nodes(self, labels: list[str], sizes: array[int]) -> None: ...
    def add_brackets(self, text: str) -> None: ...
    def finish(self) -> Trees: ...

def number_subtrees(
    trees: Trees, numbering: Numbering, job: Job, productions: bool = False
) -> Integers: ...
