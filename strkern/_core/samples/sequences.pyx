"""Samples as one flat array of small integers."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ
from libcpp.vector cimport vector

import unicodedata

import numpy as np

from ..runtime.common cimport NONE, PairTable, to_array


@cython.final
cdef class Sequences:
    """Sample i is symbols[offsets[i]:offsets[i + 1]], and a symbol is an index in `vocabulary`."""

    def __init__(self, symbols, offsets, list vocabulary):
        cdef const i32[::1] symbol_view = symbols
        cdef const i64[::1] offset_view = offsets
        self.symbols, self.offsets, self.vocabulary = symbols, offsets, vocabulary
        self.n_samples = len(offsets) - 1
        self.data = &symbol_view[0] if len(symbols) else NULL
        self.starts = &offset_view[0]

    @property
    def lengths(self):
        return self.offsets[1:] - self.offsets[:self.n_samples]


@cython.final
cdef class Encoder:
    """Numbers tokens in order of first sight. A character equals the string that holds it."""

    cdef dict numbers
    cdef i32 latin[256]
    cdef PairTable other_characters
    # A trie of the words so far, so that only a new one costs a Python string.
    cdef PairTable spellings
    cdef vector[i32] number_of_spelling

    def __init__(self):
        self.numbers = {}
        for code in range(256):
            self.latin[code] = NONE

    cdef i32 token_number(self, token) except -1:
        number = self.numbers.get(token)
        if number is None:
            number = self.numbers[token] = len(self.numbers)
        return number

    cdef int encode_text(self, str text, i32* out) except -1:
        cdef int kind = PyUnicode_KIND(text)
        cdef void* data = PyUnicode_DATA(text)
        cdef i32 code, symbol
        cdef i64 position
        for position in range(len(text)):
            code = <i32>PyUnicode_READ(kind, data, position)
            symbol = self.latin[code] if code < 256 else self.other_characters.get(0, code)
            if symbol == NONE:
                symbol = self.token_number(chr(code))
                if code < 256:
                    self.latin[code] = symbol
                else:
                    self.other_characters.set(0, code, symbol)
            out[position] = symbol
        return 0

    cdef int encode_words(self, str text, vector[i32]& out) except -1:
        cdef int kind = PyUnicode_KIND(text)
        cdef void* data = PyUnicode_DATA(text)
        cdef i64 start = 0, stop, length = len(text)
        while start < length:
            stop = word_end(kind, data, start, length)
            if stop > start:
                out.push_back(self.word_number(text, start, stop))
            start = max(stop, start + 1)
        return PyErr_CheckSignals()

    cdef inline i32 word_number(self, str text, i64 start, i64 stop) except -1:
        cdef int kind = PyUnicode_KIND(text)
        cdef void* data = PyUnicode_DATA(text)
        cdef i32 spelling = NONE
        cdef i64 position
        for position in range(start, stop):
            spelling = self.spellings.intern(spelling, <i32>PyUnicode_READ(kind, data, position))
        if <i32>self.number_of_spelling.size() <= spelling:
            self.number_of_spelling.resize(2 * spelling + 1, <i32>NONE)
        if self.number_of_spelling[spelling] == NONE:
            self.number_of_spelling[spelling] = self.token_number(text[start:stop])
        return self.number_of_spelling[spelling]


def encode_words(list texts):
    """`encode` of the `words` of each str."""
    cdef Encoder encoder = Encoder()
    cdef vector[i32] symbols
    cdef i64 i
    offsets = np.zeros(len(texts) + 1, np.int64)
    cdef i64[::1] starts = offsets
    for i in range(len(texts)):
        encoder.encode_words(texts[i], symbols)
        starts[i + 1] = symbols.size()
    encoded = to_array(symbols.data(), symbols.size(), np.int32)
    return Sequences(encoded, offsets, list(encoder.numbers))


def encode(list samples):
    """Encode strings, and lists or tuples of tokens. An unhashable token raises TypeError."""
    cdef Encoder encoder = Encoder()
    cdef i64 i, position
    offsets = np.empty(len(samples) + 1, np.int64)
    cdef i64[::1] starts = offsets
    starts[0] = 0
    for i in range(len(samples)):
        starts[i + 1] = starts[i] + len(samples[i])
    symbols = np.empty(starts[len(samples)], np.int32)
    cdef i32[::1] out = symbols
    for i, sample in enumerate(samples):
        PyErr_CheckSignals()
        if not isinstance(sample, str):
            for position in range(starts[i], starts[i + 1]):
                out[position] = encoder.token_number(sample[position - starts[i]])
                if position % 4096 == 0:
                    PyErr_CheckSignals()
        elif sample:
            encoder.encode_text(str(sample), &out[starts[i]])
    return Sequences(symbols, offsets, list(encoder.numbers))


cdef inline bint in_word(Py_UCS4 character) except -1:
    if character < 128:
        return 97 <= (<i32>character | 32) <= 122 or 48 <= character <= 57 or character == "_"
    if character.isalnum():
        return True
    # Vowel signs and accents are marks, which would otherwise cut most Indic words apart.
    return unicodedata.category(character).startswith("M")


cdef inline i64 word_end(int kind, void* data, i64 start, i64 length) except -1:
    """Where the token that starts here ends: at once, if this is a space."""
    cdef Py_UCS4 character = PyUnicode_READ(kind, data, start)
    cdef i64 stop = start + 1
    if not in_word(character):
        return start if character.isspace() else stop
    while stop < length and in_word(PyUnicode_READ(kind, data, stop)):
        stop += 1
    return stop


def words(str text):
    """Runs of letters, marks, digits and "_", and every other character that is not a space."""
    cdef list tokens = []
    cdef i64 start = 0, stop, length = len(text)
    while start < length:
        stop = word_end(PyUnicode_KIND(text), PyUnicode_DATA(text), start, length)
        if stop > start:
            tokens.append(text[start:stop])
        start = max(stop, start + 1)
        PyErr_CheckSignals()
    return tokens
