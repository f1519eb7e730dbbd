"""Sequences over a fixed alphabet. An ambiguity code becomes a gap, which no window spans."""

import numpy as np

from .._core.runtime.types import Integers
from .._core.samples.containers import Corpus
from .._core.samples.encoding import encode_sequences
from .._core.samples.sequences import Sequences

GAP = -1
_FOREIGN = -2
# Symbols, then ambiguity codes. A base's complement stands as far from the other end.
_NAMED = {
    "dna": ("ACGT", "NRYSWKMBDHV"),
    "rna": ("ACGU", "NRYSWKMBDHV"),
    "protein": ("ACDEFGHIKLMNPQRSTVWY", "XBZJUO*"),
}


def check_alphabet(alphabet: object, required: bool = False) -> None:
    if (required or alphabet is not None) and not (isinstance(alphabet, str) and alphabet):
        raise ValueError(
            f'alphabet must be "dna", "rna", "protein" or a string of symbols; got {alphabet!r}'
        )
    if isinstance(alphabet, str) and alphabet not in _NAMED and alphabet.lower() in _NAMED:
        raise ValueError(
            f"alphabet={alphabet!r} would mean just those letters; write {alphabet.lower()!r}"
        )


def symbols_of(alphabet: str) -> str:
    return _NAMED[alphabet][0] if alphabet in _NAMED else "".join(dict.fromkeys(alphabet))


def encode_over(corpus: Corpus, alphabet: str | None) -> Sequences:
    sequences = encode_sequences(corpus, "char", lowercase=False)
    if alphabet is None:
        return sequences
    symbols, ambiguous = symbols_of(alphabet), _NAMED.get(alphabet, ("", ""))[1]
    codes = {symbol: code for code, symbol in enumerate(symbols)} | dict.fromkeys(ambiguous, GAP)
    if alphabet in _NAMED:
        codes |= {symbol.lower(): code for symbol, code in codes.items()}
    # The tokens of a bytes sample are numbers.
    tokens = [chr(t) if type(t) is int and 0 <= t < 256 else t for t in sequences.vocabulary]
    by_token = np.array([codes.get(token, _FOREIGN) for token in tokens], np.int32)
    encoded = by_token[sequences.symbols]
    if encoded.min(initial=0) == _FOREIGN:
        place = int(encoded.argmin())
        sample = int(np.searchsorted(sequences.offsets, place, "right")) - 1
        names = tokens if isinstance(list(corpus)[sample], bytes) else sequences.vocabulary
        raise ValueError(
            f"{corpus.name(sample)} has {names[sequences.symbols[place]]!r} at position "
            f"{place - sequences.offsets[sample]}, which is not in alphabet={alphabet!r} "
            f'({symbols}). Clean the sample, or choose another alphabet: "dna", "rna", "protein" '
            "or a string of all the symbols"
        )
    return Sequences(encoded, sequences.offsets, list(symbols))


def with_opposite_strands(sequences: Sequences) -> Sequences:
    """Each sample, then a gap, then its reverse complement."""
    offsets = 2 * sequences.offsets + np.arange(sequences.n_samples + 1)
    symbols, forward = np.full(offsets[-1], GAP, np.int32), sequences.symbols
    places = np.arange(len(forward))
    places += np.repeat(offsets[:-1] - sequences.offsets[:-1], sequences.lengths)
    symbols[places] = forward
    np.subtract(np.repeat(offsets[:-1] + offsets[1:] - 1, sequences.lengths), places, out=places)
    symbols[places] = np.where(forward == GAP, GAP, 3 - forward)
    return Sequences(symbols, offsets, sequences.vocabulary)


def symbol_counts(sequences: Sequences) -> Integers:
    return np.bincount(sequences.symbols + 1, minlength=len(sequences.vocabulary) + 1)[1:]
