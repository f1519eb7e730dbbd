"""The cosine of word vectors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from .._core.runtime.public import public
from .._core.runtime.types import Floats
from .base import Embedding, Lexicon


@public
class VectorSimilarity(Lexicon):
    """The cosine of two words' vectors. A word with no vector, or a zero one, matches only itself.

    Parameters
    ----------
    vectors : mapping of word to vector
        Finite vectors of one length, which are copied. gensim's ``KeyedVectors`` will do too.

    Examples
    --------
    >>> from strkern import VectorSimilarity
    >>> VectorSimilarity({"cat": [3, 4], "dog": [1, 0]})("cat", "dog")
    0.6
    """

    _rows: dict[Any, int]
    _vectors: Floats

    def __init__(self, vectors: Any) -> None:
        if not (hasattr(vectors, "keys") or hasattr(vectors, "index_to_key")):
            raise TypeError(f"vectors must map words to vectors; got {type(vectors).__name__}")
        if hasattr(vectors, "columns"):
            raise TypeError(
                "vectors is a table. With a word a row, pass dict(zip(table.index, table.values))"
            )
        words = list(vectors.keys() if hasattr(vectors, "keys") else vectors.index_to_key)
        matrix = np.empty((len(words), np.size(vectors[words[0]]) if words else 0))
        for word, row in zip(words, matrix, strict=True):
            vector = np.asarray(vectors[word])
            if vector.shape != row.shape or vector.dtype.kind not in "biuf":
                raise ValueError(
                    f"The vector of {word!r} must be a list of numbers, as long as the others"
                )
            if not np.isfinite(vector).all():
                raise ValueError(f"The vector of {word!r} holds NaN or infinity; drop the word")
            row[:] = vector
        self.__setstate__((words, matrix))

    def __getstate__(self) -> tuple[list[Any], Floats]:
        return list(self._rows), self._vectors

    def __setstate__(self, state: tuple[list[Any], Floats]) -> None:
        words, matrix = state
        vars(self).update(_rows={word: row for row, word in enumerate(words)}, _vectors=matrix)

    def _known_vectors(self, words: Sequence[Any]) -> Embedding:
        rows = np.array([self._rows.get(word, -1) for word in words], int)
        vectors = np.zeros((len(words), self._vectors.shape[1]))
        vectors[rows >= 0] = self._vectors[rows[rows >= 0]]
        # Scaling by a power of two is exact, and keeps the squares within float64.
        vectors = np.ldexp(vectors, -np.frexp(np.abs(vectors).max(axis=1, initial=0))[1][:, None])
        norms = np.linalg.norm(vectors, axis=1, keepdims=True)
        return Embedding(vectors / np.where(norms, norms, 1), sparse.csr_array((len(words), 0)))

    def __repr__(self) -> str:
        return f"VectorSimilarity(<{len(self._rows):,} words>)"
