"""From a corpus of sequences, or of bags, to the flat arrays that engines read."""

import sys
import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..runtime import Floats, Job, require_memory
from ..runtime.parameters import check_choice
from . import sequences
from .case import Lowercase, check_lowercase, convert_case
from .containers import Corpus, Samples, TreeBase, describe, is_nltk_tree, is_series
from .frames import column_values, is_column
from .sequences import Sequences, words

Analyzer: TypeAlias = str | Callable[[str], Iterable[Hashable]]

# Engines number symbols and automaton states, two a symbol, in 32 bits.
MAX_SYMBOLS = 10**9
_PLAIN_TOKENS = {str, bytes, int, float, bool}
_SAFE_EXPONENT = 64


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
        _check_comparable(corpus, samples, analyzer)
        texts = iter(convert_case([s for s in samples if isinstance(s, str)], lowercase))
        samples = [next(texts) if isinstance(s, str) else s for s in samples]
    if analyzer == "word":
        return [words(s) if isinstance(s, str) else s for s in samples]
    return _analyze(corpus, samples, analyzer) if callable(analyzer) else samples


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


def _check_comparable(corpus: Corpus, samples: list[Any], analyzer: Analyzer) -> None:
    """Refuse what could match nothing in a str beside it: bytes, or a list of whole texts."""
    kinds = list(map(type, samples))
    if str in kinds and bytes in kinds:
        both = f"{corpus.name(kinds.index(bytes))} is bytes and {corpus.name(kinds.index(str))}"
        raise TypeError(f"{both} is str, which never match. Decode the bytes")

    def is_text(token: object) -> bool:
        return isinstance(token, str) and len(token if analyzer == "char" else token.split()) > 1

    if callable(analyzer) or str not in kinds:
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


def _analyze(corpus: Corpus, samples: list[Any], analyzer: Callable[[str], Any]) -> list[Any]:
    analyzed, is_first = list(samples), True
    for index in (i for i, sample in enumerate(samples) if isinstance(sample, str)):
        tokens = analyzer(samples[index])
        if not isinstance(tokens, Iterable) or isinstance(tokens, Set | Mapping):
            problem = f"The analyzer gave {describe(tokens)} for {corpus.name(index)}"
            raise TypeError(f"{problem}; it must give a list of tokens")
        analyzed[index] = tokens = list(tokens)
        # Tokens that are objects may be equal only to themselves, and would then never match.
        is_suspect = is_first and not set(map(type, tokens)) <= _PLAIN_TOKENS
        if is_suspect and list(analyzer(samples[index])) != tokens:
            raise TypeError(
                f"The analyzer gives tokens like {describe(tokens[0])}, which differ each time "
                f"that it reads {corpus.name(index)}. Return strings, such as each token's text"
            )
        is_first = is_first and not tokens
    return analyzed


def _belongs_to_a_document(token: object) -> bool:
    """spaCy's tokens and spans are equal only within one Doc."""
    if isinstance(token, tuple):
        return any(map(_belongs_to_a_document, token))
    return hasattr(token, "doc") and hasattr(token, "text")


def _check_size(samples: Sequence[Sequence[Any]]) -> None:
    n_symbols = sum(map(len, samples))
    if n_symbols + len(samples) > MAX_SYMBOLS:
        limit = f"over the limit of {MAX_SYMBOLS:,} for one index"
        raise TooManySymbolsError(f"The samples hold {n_symbols:,} symbols, {limit}. Split them")
    require_memory(8 * n_symbols, "Encoding the samples", "Split them.")


def encode_tokens(corpus: Corpus, samples: list[Sequence[Any]]) -> Sequences:
    _check_size(samples)
    with suppress(TypeError):
        encoded = sequences.encode(samples)
        odd = (token for token in encoded.vocabulary if type(token) is not str)
        if all(token == token and not _belongs_to_a_document(token) for token in odd):
            return encoded
    for index, sample in enumerate(samples):
        for token in () if isinstance(sample, str) else sample:
            where = f"{corpus.name(index)} holds the token"
            try:
                hash(token)
            except TypeError:
                raise TypeError(f"{where} {describe(token)}. Tokens must be hashable") from None
            if _belongs_to_a_document(token):
                raise TypeError(f"{where} {describe(token)}, which equals no other. Pass its text")
            if (token == token) is not True and (token == token) is not np.True_:
                raise ValueError(f"{where} {describe(token)}. Drop or fill missing tokens")
    raise TypeError("The tokens cannot be compared with each other")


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


class Bags(NamedTuple):
    items: Sequences
    amounts: Floats | None  # of each entry in `items`, unless all are 1

    def rescaled(self) -> "Bags":
        """Return the bags with extreme ones near 1, which keeps cosines, and squares finite."""
        if self.amounts is None:
            return self
        owners = np.repeat(np.arange(self.items.n_samples), self.items.lengths)
        peaks = np.zeros(self.items.n_samples)
        np.maximum.at(peaks, owners, self.amounts)
        exponents = np.frexp(peaks)[1]
        exponents[np.abs(exponents) < _SAFE_EXPONENT] = 0
        return self._replace(amounts=np.ldexp(self.amounts, -exponents[owners]))


def encode_bags(
    corpus: Corpus,
    analyzer: Analyzer,
    lowercase: Lowercase,
    ordered: bool = False,
    job: Job | None = None,
) -> Bags:
    samples, given = list(corpus), {}
    if set(map(type, samples)) == {str}:
        return Bags(encode_sequences(corpus, analyzer, lowercase, job), None)
    for index, sample in enumerate(samples):
        if isinstance(sample, str | list):
            continue
        if isinstance(sample, Mapping):
            for item, count in sample.items():
                is_number = isinstance(count, Real | np.bool_)
                if not (is_number and 0 <= count <= sys.float_info.max):
                    raise (ValueError if is_number else TypeError)(
                        f"{corpus.name(index)} counts {item!r} as {count!r:.40}; a count is a "
                        "finite number of at least 0. For a table's rows, use kernel.on(column)"
                    )
            given[index] = {item: count for item, count in sample.items() if count}
            samples[index] = list(given[index])
        elif is_series(sample):
            hint = "Pass its to_dict() for counts, or its tolist() for items"
            raise TypeError(f"{corpus.name(index)} is a Series. {hint}")
        elif isinstance(sample, Set):
            # A set has another order in each process, and the numbering must not.
            samples[index] = sorted(sample, key=repr) if ordered else list(sample)
    items = encode_sequences(Corpus(Samples(samples, corpus.name)), analyzer, lowercase)
    if not given:
        return Bags(items, None)
    amounts = np.ones(len(items.symbols))
    for index, counts in given.items():
        amounts[items.offsets[index] : items.offsets[index + 1]] = list(counts.values())
    return Bags(items, amounts)
