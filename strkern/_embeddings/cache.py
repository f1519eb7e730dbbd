"""The vectors of recent texts, so that the folds of a search encode each text once."""

import sys
from collections import OrderedDict
from collections.abc import Hashable

from .._core.runtime.machine import ProcessLock
from .._core.runtime.types import Floats

# About 120,000 short texts of 384 numbers.
MAX_BYTES = 256 << 20
_BYTES_PER_ENTRY = 300


class VectorCache:
    """The oldest go first, so vectors that came in one array are freed together."""

    def __init__(self) -> None:
        self._vectors: OrderedDict[tuple[Hashable, str], Floats] = OrderedDict()
        self._n_bytes = 0
        self._lock = ProcessLock()

    def get(self, encoder: Hashable, texts: list[str]) -> dict[str, Floats]:
        with self._lock:
            found = {text: self._vectors.get((encoder, text)) for text in texts}
        return {text: vector for text, vector in found.items() if vector is not None}

    def add(self, encoder: Hashable, vectors: dict[str, Floats]) -> None:
        with self._lock:
            for text, vector in vectors.items():
                if self._vectors.setdefault((encoder, text), vector) is vector:
                    self._n_bytes += _size(text, vector)
            while self._n_bytes > MAX_BYTES:
                (_, text), vector = self._vectors.popitem(last=False)
                self._n_bytes -= _size(text, vector)


def _size(text: str, vector: Floats) -> int:
    return _BYTES_PER_ENTRY + sys.getsizeof(text) + vector.nbytes


CACHE = VectorCache()
