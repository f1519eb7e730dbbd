from .._typing import Floats, Integers
from .collect import Collector
from .job import Job
from .sequences import Sequences
from .trees import Trees

class Numbering:
    closed: bool
    def __len__(self) -> int: ...
    def subtrees(self, trees: Trees, job: Job, productions: bool = False) -> Integers: ...
    def colours(
        self,
        labels: Integers,
        first_edges: Integers,
        neighbours: Integers,
        edge_labels: Integers,
        n_iter: int,
        job: Job,
    ) -> Integers: ...

class CountedSymbols(Collector):
    def __init__(self, sequences: Sequences, weights: Floats) -> None: ...
