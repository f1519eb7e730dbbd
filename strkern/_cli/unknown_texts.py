"""Finds the texts of which a model of n-grams knows next to nothing."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.samples import Samples
from .._core.samples.case import convert_case
from .._core.samples.sequences import words
from .._model.reader import Reader
from .._storage.files import is_compact

# A text in another script may still hold a brand's name or a unit.
_MIN_SHARE_OF_LETTERS = 1 / 3
# Many words and longer n-grams are new even in the model's own language.
_MIN_SHARE_OF_NGRAMS = 0.1


def are_unknown(model: Any, samples: Samples) -> NDArray[np.bool_]:
    """Return which samples no term knows. A model with other terms may know any sample."""
    terms = list(_shortest_ngrams(model))
    is_unknown = np.full(len(samples), bool(terms))
    by_letters = []
    for reader, length, known in terms:
        # The letters decide for the words of the same text too.
        if reader.columns in by_letters or not is_unknown.any():
            continue
        share = _MIN_SHARE_OF_NGRAMS
        if reader.analyzer == "char" and length == 1:
            share = _MIN_SHARE_OF_LETTERS
            by_letters.append(reader.columns)
        rows = np.flatnonzero(is_unknown)
        texts = _ngrams(reader, length, model._adapted(samples.take(rows)))
        is_unknown[rows] = [not _is_known(ngrams, known, share) for ngrams in texts]
    return is_unknown


def _ngrams(reader: Reader, length: int, samples: Samples) -> Iterator[Sequence[str]]:
    for text in convert_case(reader.column(samples).objects(), reader.lowercase):
        tokens = words(text) if reader.analyzer == "word" else text
        runs = zip(*(tokens[start:] for start in range(length)), strict=False)
        yield tokens if length == 1 else list(map("".join, runs))


def _is_known(ngrams: Sequence[str], known: set[str], min_share: float) -> bool:
    if known.issuperset(ngrams):
        return not all(map(str.isspace, ngrams))
    # All scripts share digits and punctuation, so those count only in a text with no letter.
    telling = [ngram for ngram in ngrams if any(map(str.isalpha, ngram))]
    telling = telling or [ngram for ngram in ngrams if not ngram.isspace()]
    n_known = sum(len(ngram) for ngram in telling if ngram in known)
    return n_known > min_share * sum(map(len, telling))


def _shortest_ngrams(model: Any) -> Iterator[tuple[Reader, int, set[str]]]:
    """Yield each term's reader, least length and n-grams of it, if all the terms read texts."""
    if not is_compact(model) and (model._dual_kernel is not None or model._primal.vectors):
        yield from _shortest_ngrams_of_support(model)
        return
    terms = (model._linear if is_compact(model) else model._primal.linear).terms
    if all(term.reader.reads_texts and term.reader.sample_type == "str" for term in terms):
        for term in terms:
            length = int(np.argmax(np.array(term.unknown_weights) > 0)) + 1
            nodes = range(len(term.parents))[term.levels()[length - 1]]
            yield term.reader, length, {"".join(map(str, term.ngram(node))) for node in nodes}


def _shortest_ngrams_of_support(model: Any) -> list[tuple[Reader, int, set[str]]]:
    readers = []
    for summand in model._fitted_kernel._summands():
        columns = []
        while len(getattr(summand, "_parts", ())) == 1 and summand._has_features:
            columns += [summand.column] if hasattr(summand, "column") else []
            [summand] = summand._parts
        settings = getattr(summand, "_substrings", None)
        if settings is None or callable(settings.analyzer):
            return []
        reader = Reader(columns, analyzer=settings.analyzer, lowercase=settings.lowercase)
        readers.append((reader, settings.min_length))
    # The support may hold no texts, or not those of every term.
    with suppress(AttributeError, TypeError, ValueError):
        support = model._dual_support()[0]
        return [(*each, set(chain.from_iterable(_ngrams(*each, support)))) for each in readers]
    return []
