from typing import Any

from .builder import Engine

class Compressed:
    def __init__(self, matrix: Any) -> None: ...

class SparseRows(Engine):
    def __init__(self, by_sample: Compressed, by_feature: Compressed, minimum: bool) -> None: ...
