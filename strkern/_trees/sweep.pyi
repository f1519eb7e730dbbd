from .._core.gram import Engine
from .._lexicon.similarity import Similarities
from .forest import Forest, Trees

class TreeSweep(Engine):
    def __init__(
        self,
        trees: Trees,
        forest: Forest,
        decays: tuple[float, float, float],
        pairwise: bool,
        similarities: Similarities | None = None,
    ) -> None: ...
