from .forest import Forest
from .gram import Engine
from .similarity import Similarities
from .trees import Trees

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
