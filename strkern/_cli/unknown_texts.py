"""Finds the texts of which a model of n-grams knows next to nothing."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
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
    for reader, known in _known_ngrams(model):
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


def _known_ngrams(model: Any) -> Iterator[tuple[_Reader, set[str]]]:
    """Yield how each term reads a text, and what it knows, unless some term reads others."""
    if not is_compact(model) and (model._primal is None or model._dual_kernel is not None):
        yield from _known_from_support(model)
        return
    terms = (model._linear if is_compact(model) else model._primal.linear).terms
    if all(term.reader.reads_texts and term.reader.sample_type == "str" for term in terms) and (
        is_compact(model) or not model._primal.vectors
    ):
        for term in terms:
            length = int(np.argmax(np.array(term.unknown_weights) > 0)) + 1
            level = term.levels()[length - 1]
            known = {"".join(map(str, term.ngram(node))) for node in range(level.start, level.stop)}
            yield (
                _Reader(term.reader.columns, term.reader.lowercase, term.reader.analyzer, length),
                known,
            )


def _known_from_support(model: Any) -> Iterator[tuple[_Reader, set[str]]]:
    readers = []
    for summand in model._input.kernel()._summands():
        columns = []
        while len(getattr(summand, "_parts", ())) == 1 and summand._has_features:
            columns += [summand.column] if hasattr(summand, "column") else []
            [summand] = summand._parts
        settings = getattr(summand, "_substrings", None)
        if settings is None or callable(settings.analyzer):
            return
        readers.append(_Reader(columns, settings.lowercase, settings.analyzer, settings.min_length))
    support = model._dual_support()[0]
    # It may hold no texts, or not those of every term.
    with suppress(AttributeError, TypeError, ValueError):
        yield from [(each, set(chain.from_iterable(each.ngrams(support)))) for each in readers]
