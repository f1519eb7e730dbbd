from collections.abc import Iterable
from typing import Any

from .._core.runtime.job import Job
from .._core.runtime.types import Floats, Integers
from .._core.samples.sequences import Numbering
from .graph import Graphs, Parts

def read_networkx(graph: Any, node_label: Any) -> tuple[list[Any], dict[Any, int], list[Any]]: ...
def collect_edges(graphs: Iterable[Parts]) -> tuple[list[Any], list[Any], Integers, Integers]: ...
def number_colours(graphs: Graphs, n_iter: int, numbering: Numbering, job: Job) -> Integers: ...
def number_paths(
    graphs: Graphs, numbering: Numbering, job: Job
) -> tuple[Integers, Integers, Floats]: ...
