from .._typing import Floats
from .forest import Forest
from .job import Job
from .tree_sweep import TreeSweep
from .trees import Trees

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
