from typing import final

from .._core.gram.builder import Engine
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
