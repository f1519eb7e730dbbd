from .._core.runtime import Floats, Integers

class Similarities:
    def __init__(self, symbols: Integers, values: Floats) -> None: ...
