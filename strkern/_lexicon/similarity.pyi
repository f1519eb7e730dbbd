from .._core.runtime.types import Floats, Integers

class Similarities:
    def __init__(self, symbols: Integers, values: Floats) -> None: ...
