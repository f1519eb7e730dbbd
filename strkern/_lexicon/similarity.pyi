from typing import final

from .._core.runtime.types import Floats, Integers

@final
class Similarities:
    def __init__(self, symbols: Integers, values: Floats) -> None: ...
