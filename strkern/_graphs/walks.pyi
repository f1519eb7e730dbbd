from collections.abc import Callable, Iterable
from typing import Any, final

from .._core.runtime.job import Job
from .._core.runtime.types import Floats, Integers
from .._core.samples.sequences import Numbering
from .graph import Graphs

@final
class EdgeCollector:
    def __init__(self) -> None: ...
    def add(self, nodes: Iterable[Any], around: list[dict[Any, Any]]) -> int: ...
    def finish(self) -> tuple[Integers, Integers]: ...

def number_colours(graphs: Graphs, n_iter: int, numbering: Numbering, job: Job) -> Integers: ...
def number_paths(
    graphs: Graphs, numbering: Numbering, check_room: Callable[[int], None], job: Job
) -> tuple[Integers, Integers, Floats]: ...
