from .._typing import Integers
from .sequences import Sequences

MAX_NODES: int

class Trees:
    labels: Sequences
    sizes: Integers
    def __init__(self, labels: Sequences, sizes: Integers) -> None: ...

def parse(text: str) -> tuple[list[str], bytes]: ...
