"""Finds the texts of which a model of n-grams knows next to nothing."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.samples.case import Lowercase, convert_case
from .._core.samples.containers import Samples
from .._core.samples.sequences import words
from .._storage.files import is_compact

# A text in another script may still hold a brand's name or a unit.
_MIN_SHARE_OF_LETTERS = 1 / 3
# Many words and longer n-grams are new even in the model's own language.
_MIN_SHARE_OF_NGRAMS = 0.1


class _Reader(NamedTuple):
    """Reads a term's shortest n-grams, of which all its others are made."""

    columns: Sequence[Any]
    lowercase: Lowercase
    analyzer: Any
    length: int

    @property
    def reads_letters(self) -> bool:
        return self.analyzer == "char" and self.length == 1

    def ngrams(self, samples: Samples) -> Iterator[Sequence[str]]:
        texts = reduce(Samples.column, self.columns, samples).objects()
        for text in convert_case(texts, self.lowercase):
            tokens = words(text) if self.analyzer == "word" else text
            starts = range(len(tokens) - self.length + 1)
            joined = ("".join(tokens[start : start + self.length]) for start in starts)
            yield tokens if self.length == 1 else list(joined)


def are_unknown(model: Any, samples: Samples) -> NDArray[np.bool_]:
    """Return which samples no term knows. A model with other terms may know any sample."""
    is_unknown = None
    by_letters: list[Sequence[Any]] = []
    for reader, known in _compact_terms(model) if is_compact(model) else _full_terms(model):
        # The letters decide for the words of the same text too.
        if reader.columns in by_letters:
            continue
        by_letters += [reader.columns] * reader.reads_letters
        is_unknown = np.ones(len(samples), bool) if is_unknown is None else is_unknown
        rows = np.flatnonzero(is_unknown)
        adapted = model._adapted(samples.take(rows))
        share = _MIN_SHARE_OF_LETTERS if reader.reads_letters else _MIN_SHARE_OF_NGRAMS
        is_unknown[rows] = [not _is_known(each, known, share) for each in reader.ngrams(adapted)]
        if not is_unknown.any():
            break
    return np.zeros(len(samples), bool) if is_unknown is None else is_unknown


def _is_known(ngrams: Sequence[str], known: set[str], min_share: float) -> bool:
    if known.issuperset(ngrams):
        return not all(map(str.isspace, ngrams))
    # All scripts share digits and punctuation, so those count only in a text with no letter.
    telling = [ngram for ngram in ngrams if any(map(str.isalpha, ngram))]
    telling = telling or [ngram for ngram in ngrams if not ngram.isspace()]
    n_known = sum(len(ngram) for ngram in telling if ngram in known)
    return n_known > min_share * sum(map(len, telling))


def _compact_terms(model: Any) -> Iterator[tuple[_Reader, set[str]]]:
    for term in model._terms:
        length = int(np.argmax(np.array(term.unknown_weights) > 0)) + 1
        known = {"".join(term.spell(node)) for node in term.nodes_at(length)}
        yield _Reader(term.columns, term.lowercase, term.analyzer, length), known


def _full_terms(model: Any) -> Iterator[tuple[_Reader, set[str]]]:
    from .._learners.compaction.ngrams import substring_terms

    if not model._input.reads_samples:
        return
    support = model._input.support()
    try:
        terms = substring_terms(model.kernel_, support, any_length=True)
    except TypeError:
        return
    for substrings, columns, _ in terms:
        reader = _Reader(columns, substrings.lowercase, substrings.analyzer, substrings.min_length)
        yield reader, set(chain.from_iterable(reader.ngrams(support)))
