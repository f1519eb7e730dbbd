"""From a corpus of sequences to the flat arrays that engines read."""

import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Set
from typing import Any, TypeAlias

import numpy as np

from ..runtime.job import Job
from ..runtime.machine import require_memory
from ..runtime.parameters import check_choice
from . import sequences
from .case import Lowercase, check_lowercase, convert_case
from .containers import Corpus, TreeBase, describe, is_nltk_tree
from .frames import column_values, is_column
from .sequences import Sequences, words

Analyzer: TypeAlias = str | Callable[[str], Iterable[Hashable]]

# Engines number symbols and automaton states, two a symbol, in 32 bits.
MAX_SYMBOLS = 10**9
_PLAIN_TOKENS = {str, bytes, int, float, bool}


class TooManySymbolsError(MemoryError, ValueError):
    """Like a shortage of memory, it makes a matrix be computed in blocks if it can."""


def check_analysis(analyzer: object, lowercase: object) -> None:
    if not callable(analyzer):
        check_choice("analyzer, if not a function,", analyzer, ("char", "word"))
    check_lowercase(lowercase)


def tokenize(corpus: Corpus, analyzer: Analyzer, lowercase: Lowercase) -> list[Sequence[Any]]:
    """Return each sample as a str of characters, or a list or tuple of tokens."""
    samples: list[Any] = list(corpus)
    if set(map(type, samples)) == {str}:
        samples[:] = convert_case(samples, lowercase)
    else:
        samples = [_as_sequence(corpus, i, sample) for i, sample in enumerate(samples)]
        _check_not_mixed(corpus, samples)
        _check_not_wrapped(corpus, samples, analyzer)
        texts = iter(convert_case([s for s in samples if isinstance(s, str)], lowercase))
        samples = [next(texts) if isinstance(s, str) else s for s in samples]
    if analyzer == "word":
        return [words(s) if isinstance(s, str) else s for s in samples]
    if callable(analyzer):
        analyzed = [_analyze(corpus, i, s, analyzer) for i, s in enumerate(samples)]
        _check_repeatable(corpus, samples, analyzed, analyzer)
        return analyzed
    return samples


def _as_sequence(corpus: Corpus, index: int, sample: Any) -> Any:
    if isinstance(sample, str):
        return str.__str__(sample)
    if isinstance(sample, bytes | bytearray):
        return bytes(sample)
    if isinstance(sample, list | tuple) and not is_nltk_tree(sample):
        return tuple(sample)
    if is_column(sample):
        return column_values(sample)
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


def _check_not_wrapped(corpus: Corpus, samples: list[Any], analyzer: Analyzer) -> None:
    """Refuse a list of whole texts: as tokens, they could equal none of a str."""

    def is_text(token: object) -> bool:
        return isinstance(token, str) and len(token if analyzer == "char" else token.split()) > 1

    if callable(analyzer) or str not in map(type, samples):
        return
    for index, sample in enumerate(samples):
        if isinstance(sample, list | tuple) and sample and all(map(is_text, sample)):
            message = (
                f"{corpus.name(index)} is a list whose items are taken as tokens, so it matches "
                "none of the samples that are str. Pass each text itself, not in a list"
            )
            if analyzer == "char":
                raise TypeError(message)
            # Among words, such a list may be meant: a bag of phrases, such as ["New York"].
            warnings.warn(message, UserWarning, stacklevel=2)
            return


def _check_repeatable(
    corpus: Corpus, texts: list[Any], analyzed: list[Any], analyzer: Callable[[str], Any]
) -> None:
    """Tokens that are objects may be equal only to themselves, and would then never match."""
    for index, (text, tokens) in enumerate(zip(texts, analyzed, strict=True)):
        if isinstance(text, str) and tokens:
            is_plain = set(map(type, tokens)) <= _PLAIN_TOKENS
            if not is_plain and _analyze(corpus, index, text, analyzer) != tokens:
                raise TypeError(
                    f"The analyzer gives tokens like {describe(tokens[0])}, which differ each time "
                    f"that it reads {corpus.name(index)}. Return strings, such as each token's text"
                )
            return


def _belongs_to_a_document(token: object) -> bool:
    """spaCy's tokens and spans are equal only within one Doc."""
    if isinstance(token, tuple):
        return any(map(_belongs_to_a_document, token))
    return hasattr(token, "doc") and hasattr(token, "text")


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


def _check_size(samples: Sequence[Sequence[Any]]) -> None:
    n_symbols = sum(map(len, samples))
    if n_symbols + len(samples) > MAX_SYMBOLS:
        raise TooManySymbolsError(
            f"The samples hold {n_symbols:,} symbols, over the limit of {MAX_SYMBOLS:,} for one "
            "index. Split them"
        )
    require_memory(8 * n_symbols, "Encoding the samples", "Split them.")


def encode_tokens(corpus: Corpus, samples: list[Sequence[Any]]) -> Sequences:
    _check_size(samples)
    try:
        encoded = sequences.encode(samples)
        odd = (token for token in encoded.vocabulary if type(token) is not str)
        if all(token == token and not _belongs_to_a_document(token) for token in odd):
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
            if _belongs_to_a_document(token):
                return TypeError(f"{where} {describe(token)}, which equals no other. Pass its text")
            if (token == token) is not True and (token == token) is not np.True_:
                return ValueError(f"{where} {describe(token)}. Drop or fill missing tokens")
    return TypeError("The tokens cannot be compared with each other")


def pad(sample: Any) -> Any:
    """Return a str that is not empty with a space at each end, and anything else as it is."""
    return f" {sample} " if isinstance(sample, str) and sample else sample


def encode_sequences(
    corpus: Corpus,
    analyzer: Analyzer,
    lowercase: Lowercase,
    job: Job | None = None,
    padded: bool = False,
) -> Sequences:
    """Return the samples' tokens as numbers. With a `job`, texts are encoded on its threads."""
    texts = list(corpus)
    if isinstance(analyzer, str) and set(map(type, texts)) == {str}:
        texts = convert_case(texts, lowercase)
        if analyzer == "char":
            _check_size(texts)
        # Texts of more characters than this may still have few enough words.
        if analyzer == "char" or sum(map(len, texts)) + len(texts) <= MAX_SYMBOLS:
            return sequences.encode_texts(texts, analyzer == "word", padded, job or Job(1, 0))
    samples = tokenize(corpus, analyzer, lowercase)
    return encode_tokens(corpus, list(map(pad, samples)) if padded else samples)
