from typing import final

from .._core.gram.builder import Engine
from .._lexicon.similarity import Similarities
from .forest import Forest, Trees

@final
class TreeSweep(Engine):
    def __init__(
        self,
        trees: Trees,
        forest: Forest,
        decays: tuple[float, float, float],
        pairwise: bool,
        similarities: Similarities | None = None,
    ) -> None: ...
