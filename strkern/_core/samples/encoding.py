"""From a corpus of sequences to the flat arrays that engines read."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Set
from typing import Any, TypeAlias

import numpy as np

from ..runtime.machine import require_memory
from ..runtime.parameters import check_choice, check_flag
from . import sequences
from .containers import Corpus, TreeBase, describe, is_nltk_tree
from .sequences import Sequences

Analyzer: TypeAlias = str | Callable[[str], Iterable[Hashable]]

# Engines number symbols and automaton states, two a symbol, in 32 bits.
MAX_SYMBOLS = 10**9


class TooManySymbolsError(MemoryError, ValueError):
    """Like a shortage of memory, it makes a matrix be computed in blocks if it can."""


def check_analysis(analyzer: object, lowercase: object) -> None:
    if not callable(analyzer):
        check_choice("analyzer, if not a function,", analyzer, ("char", "word"))
    check_flag("lowercase", lowercase)


def tokenize(corpus: Corpus, analyzer: Analyzer, lowercase: bool) -> list[Sequence[Any]]:
    """Each sample as a str of characters, or a list or tuple of tokens."""
    samples: list[Any] = list(corpus)
    if set(map(type, samples)) != {str}:
        samples = [_as_sequence(corpus, i, sample) for i, sample in enumerate(samples)]
        _check_not_mixed(corpus, samples)
    if lowercase:
        samples = [s.lower() if isinstance(s, str) else s for s in samples]
    if analyzer == "word":
        return [sequences.words(s) if isinstance(s, str) else s for s in samples]
    if callable(analyzer):
        return [_analyze(corpus, i, s, analyzer) for i, s in enumerate(samples)]
    return samples


def _as_sequence(corpus: Corpus, index: int, sample: Any) -> Any:
    if isinstance(sample, str):
        return str.__str__(sample)
    if isinstance(sample, bytes | bytearray):
        return bytes(sample)
    if isinstance(sample, list | tuple) and not is_nltk_tree(sample):
        return tuple(sample)
    if hasattr(sample, "__array__") and np.ndim(sample) == 1:
        return np.asarray(sample).tolist()
    if isinstance(sample, TreeBase) or is_nltk_tree(sample):
        raise TypeError(f"{corpus.name(index)} is a tree. Use a tree kernel, or pass its leaves()")
    raise corpus.refuse(index, sample, "text, or a list of tokens")


def _check_not_mixed(corpus: Corpus, samples: list[Any]) -> None:
    kinds = list(map(type, samples))
    if str in kinds and bytes in kinds:
        raise TypeError(
            f"{corpus.name(kinds.index(bytes))} is bytes and {corpus.name(kinds.index(str))} is "
            "str, which never match. Decode the bytes"
        )


def _analyze(corpus: Corpus, index: int, sample: Any, analyzer: Callable[[str], Any]) -> Any:
    if not isinstance(sample, str):
        return sample
    tokens = analyzer(sample)
    if not isinstance(tokens, Iterable) or isinstance(tokens, Set | Mapping):
        raise TypeError(
            f"The analyzer gave {describe(tokens)} for {corpus.name(index)}; it must give a list "
            "of tokens"
        )
    return list(tokens)


def encode_tokens(corpus: Corpus, samples: list[Sequence[Any]]) -> Sequences:
    n_symbols = sum(map(len, samples))
    if n_symbols + len(samples) > MAX_SYMBOLS:
        raise TooManySymbolsError(
            f"The samples hold {n_symbols:,} symbols, over the limit of {MAX_SYMBOLS:,} for one "
            "index. Split them"
        )
    require_memory(4 * n_symbols, "Encoding the samples", "Split them.")
    try:
        encoded = sequences.encode(samples)
        if all(token == token for token in encoded.vocabulary):
            return encoded
    except TypeError:
        pass
    raise _bad_token(corpus, samples)


def _bad_token(corpus: Corpus, samples: list[Sequence[Any]]) -> Exception:
    for index, sample in enumerate(samples):
        for token in () if isinstance(sample, str) else sample:
            where = f"{corpus.name(index)} holds the token"
            try:
                hash(token)
            except TypeError:
                return TypeError(f"{where} {describe(token)}. Tokens must be hashable, like str")
            if (token == token) is not True and (token == token) is not np.True_:
                return ValueError(f"{where} {describe(token)}. Drop or fill missing tokens")
    return TypeError("The tokens cannot be compared with each other")


def encode_sequences(corpus: Corpus, analyzer: Analyzer, lowercase: bool) -> Sequences:
    if analyzer == "word":
        texts: list[Any] = tokenize(corpus, "char", lowercase)
        if set(map(type, texts)) == {str} and sum(map(len, texts)) + len(texts) <= MAX_SYMBOLS:
            return sequences.encode_words(texts)
    return encode_tokens(corpus, tokenize(corpus, analyzer, lowercase))
