"""Cosines of two words: of given vectors, or of vectors from WordNet (Miller 1995)."""

import contextlib
import functools
import os
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
from scipy import sparse

from .._core.runtime import Floats, public

# A unit vector for each word, in a dense part and a sparse part, of which it uses one.
Embedding: TypeAlias = tuple[Floats, Any]

_PARTS = ("noun", "verb", "adj", "adv")
# The regular endings that morphy(7) undoes.
_ENDINGS = {
    "noun": "s: ses:s xes:x zes:z ches:ch shes:sh men:man ies:y",
    "verb": "s: ies:y es:e es: ed:e ed: ing:e ing:",
    "adj": "er: est: er:e est:e",
    "adv": "",
}
# Shorter nouns are mostly abbreviations, which would make "its" the plural of "IT".
_SHORTEST_STEM = {"noun": 3, "verb": 2, "adj": 3}


class Lexicon:
    """A similarity that is a cosine, and so positive semi-definite. It is immutable."""

    def _known_vectors(self, words: Sequence[Any]) -> Embedding:
        """Return the words' vectors, with zeros for those that the lexicon lacks."""
        raise NotImplementedError

    def _embed(self, words: Sequence[Any]) -> Embedding:
        """Return unit vectors of distinct words. An unknown word gets a dimension to itself."""
        dense, known = self._known_vectors(words)
        lacking = ~dense.any(axis=1) & (np.diff(known.indptr) == 0)
        unknown = sparse.eye_array(len(words), format="csr")[:, np.flatnonzero(lacking)]
        return dense, sparse.hstack([known, unknown], format="csr")

    def __call__(self, a: Any, b: Any) -> float:
        """Return the cosine of two words' vectors, from -1 to 1.

        Parameters
        ----------
        a : hashable
            A word. One that has no vector scores 1 with itself and 0 with any other.
        b : hashable
            The word to compare it with.
        """
        if a == b:
            return 1.0
        dense, other = self._embed([a, b])
        return float(np.clip(dense[0] @ dense[1] + (other @ other.T).toarray()[0, 1], -1, 1))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable; make a new one")

    def __deepcopy__(self, memo: object) -> Self:
        # scikit-learn's clone would otherwise copy the whole lexicon for each fold of a search.
        return self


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
            raise TypeError("vectors is a table. Pass dict(zip(table.index, table.values))")
        words = list(vectors.keys() if hasattr(vectors, "keys") else vectors.index_to_key)
        matrix = np.empty((len(words), np.size(vectors[words[0]]) if words else 0))
        for word, row in zip(words, matrix, strict=True):
            vector = np.asarray(vectors[word])
            if vector.shape != row.shape or vector.dtype.kind not in "biuf":
                raise ValueError(f"The vector of {word!r} must be numbers, as long as the others")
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
        return vectors / np.where(norms, norms, 1), sparse.csr_array((len(words), 0))

    def __repr__(self) -> str:
        return f"VectorSimilarity(<{len(self._rows):,} words>)"


def _default_folders() -> Iterator[Path]:
    with contextlib.suppress(ImportError):
        import nltk

        for folder in nltk.data.path:
            yield from (Path(folder, "corpora", name) for name in ("wordnet", "wordnet.zip"))
    yield from map(Path, ("/usr/share/wordnet", "/usr/share/wordnet-3.0/dict"))


def _locate(path: str | None) -> Path:
    for place in _default_folders() if path is None else [Path(path), Path(path, "dict")]:
        if (place / "index.noun").is_file() or (place.suffix == ".zip" and place.is_file()):
            return place
    raise FileNotFoundError(
        f"WordNet is not {'installed' if path is None else f'in {path}'}. Install it with `apt "
        "install wordnet-base`, or with `pip install nltk` and `python -m nltk.downloader wordnet`,"
        " or give path= a folder that holds index.noun"
    )


class _Database:
    """WordNet's files, as wndb(5) has them. A line is parsed only when it is asked for."""

    def __init__(self, place: Path) -> None:
        folder = zipfile.Path(place, "wordnet/") if place.is_file() else place

        def by_first_field(name: str) -> dict[str, str]:
            lines = (folder / name).read_text("utf-8").splitlines()
            return dict(line.partition(" ")[::2] for line in lines if not line.startswith(" "))

        self.lemmas = {part: by_first_field(f"index.{part}") for part in _PARTS}
        self.synsets = {part: by_first_field(f"data.{part}") for part in _PARTS}
        self.irregular = {part: by_first_field(f"{part}.exc") for part in _PARTS}

    def base_forms(self, word: str, part: str) -> set[str]:
        """Return the word's lemmas as one part of speech: "lives" gives "life" or "live"."""
        forms = set(self.irregular[part].get(word, "").split())
        is_regular = not forms and not (part == "noun" and word.endswith("ss"))
        for ending, replacement in (rule.split(":") for rule in _ENDINGS[part].split()):
            stem = word.removesuffix(ending) + replacement
            if is_regular and word.endswith(ending) and len(stem) >= _SHORTEST_STEM[part]:
                forms.add(stem)
        return forms | {word}

    def hypernyms(self, part: str, offset: str) -> list[str]:
        fields = self.synsets[part][offset].partition("|")[0].split()
        pointers = fields[4 + 2 * int(fields[2], 16) :]
        return [pointers[i + 1] for i in range(len(pointers) - 1) if pointers[i] in ("@", "@i")]

    def concepts(self, word: str) -> dict[tuple[str, str], float]:
        """Return the weights of the word's synsets and their hypernyms: 1 / n for sense n."""
        weights: dict[tuple[str, str], float] = {}
        for part in _PARTS:
            for form in sorted(self.base_forms(word.lower().replace(" ", "_"), part)):
                fields = self.lemmas[part].get(form, "").split()
                for rank, sense in enumerate(fields[-int(fields[1]) :] if fields else (), 1):
                    pending = [sense]
                    while pending:
                        offset = pending.pop()
                        if weights.get((part, offset), 0) < 1 / rank:
                            weights[part, offset] = 1 / rank
                            pending += self.hypernyms(part, offset)
        return weights


_database = functools.lru_cache(maxsize=1)(_Database)


@public
class WordNetSimilarity(Lexicon):
    """The cosine of vectors over two words' synsets and their hypernyms.

    Unlike Wu-Palmer's, it is positive semi-definite. Case is ignored, inflected words are reduced
    to their base forms, and a word that WordNet lacks matches only itself.

    Parameters
    ----------
    path : str or path, optional
        A folder with WordNet's database files. By default NLTK's copy, or else the system's.
    """

    path: str | None

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        vars(self).update(path=None if path is None else os.path.abspath(path))
        _locate(self.path)

    def _known_vectors(self, words: Sequence[Any]) -> Embedding:
        database = _database(_locate(self.path))
        numbers: dict[tuple[str, str], int] = {}
        starts, columns, values = [0], [], []
        for word in words:
            weights = database.concepts(word) if isinstance(word, str) else {}
            norm = sum(weight**2 for weight in weights.values()) ** 0.5
            columns += [numbers.setdefault(concept, len(numbers)) for concept in weights]
            values += [weight / norm for weight in weights.values()]
            starts.append(len(columns))
        vectors = sparse.csr_array((values, columns, starts), (len(words), len(numbers)), float)
        return np.empty((len(words), 0)), vectors

    def __repr__(self) -> str:
        return f"WordNetSimilarity({'' if self.path is None else repr(self.path)})"
