from collections.abc import Sequence
from typing import final

from .._core.gram.builder import Engine
from .._core.runtime.job import Job
from .._core.runtime.types import Floats
from .._lexicon.similarity import Similarities
from .forest import Forest, Trees

class TreeSweep(Engine):
    def __init__(
        self,
        trees: Trees,
        forest: Forest,
        decays: tuple[float, float, float],
        similarities: Similarities | None = None,
    ) -> None: ...

@final
class SharedSubtrees(TreeSweep): ...

@final
class PairwiseTrees(TreeSweep): ...

def score_trees(
    trees: Trees, forest: Forest, decays: Sequence[float], weights: Floats, scores: Floats, job: Job
) -> None: ...
