from .._core.gram.builder import Engine
from .._lexicon.similarity import Similarities
from .flat import Trees
from .forest import Forest

class TreeSweep(Engine):
    def __init__(
        self,
        trees: Trees,
        forest: Forest,
        decay: float,
        depth_decay: float = 1,
        leaf_weight: float = 1,
        similarities: Similarities | None = None,
    ) -> None: ...
