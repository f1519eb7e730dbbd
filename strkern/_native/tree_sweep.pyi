from .forest import Forest
from .gram import Engine
from .trees import Trees

class SharedSubtrees(Engine):
    def __init__(self, trees: Trees, forest: Forest, decay: float) -> None: ...

class PairwiseTrees(Engine):
    def __init__(self, trees: Trees, decay: float) -> None: ...
