from collections.abc import Callable

from .._core.runtime.job import Job
from .._core.runtime.types import Floats, Integers
from .._core.samples.numbering import Numbering
from .graph import Graphs

def number_colours(graphs: Graphs, n_iter: int, numbering: Numbering, job: Job) -> Integers: ...
def number_paths(
    graphs: Graphs, numbering: Numbering, check_room: Callable[[int], None], job: Job
) -> tuple[Integers, Integers, Floats]: ...
def path_parts(numbering: Numbering) -> tuple[Integers, Integers, Integers]: ...
