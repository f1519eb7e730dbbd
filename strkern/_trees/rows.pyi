from .._core.runtime.job import Job
from .._core.runtime.types import Floats
from .flat import Trees
from .forest import Forest
from .sweep import TreeSweep

class SharedSubtrees(TreeSweep): ...
class PairwiseTrees(TreeSweep): ...

def score_trees(
    trees: Trees,
    forest: Forest,
    decays: tuple[float, float, float],
    weights: Floats,
    scores: Floats,
    job: Job,
) -> None: ...
