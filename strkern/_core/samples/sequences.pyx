"""Turns samples into small integers: their characters, their tokens and their structures."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libcpp.vector cimport vector

import unicodedata

import numpy as np

from ..runtime.common cimport NONE, PairTable
from ..runtime.job cimport Job, Worker, tick


# Reads the characters and words of a str in place, without the GIL.

cdef u8 categories[0x110000]
CATEGORIES = categories


cdef u8 categorize(i32 code) except 0 nogil:
    with gil:
        character = chr(code)
        # Vowel signs and accents are marks, which would otherwise cut most Indic words apart.
        if character.isalnum() or character == "_" or unicodedata.category(character)[0] == "M":
            categories[code] = WORD
        else:
            categories[code] = SPACE if character.isspace() else OTHER
    return categories[code]


def words(str string):
    """Return the runs of letters, marks, digits and "_", and each other character but spaces."""
    cdef Text text = text_of(string)
    cdef list tokens = []
    cdef i64 start = 0, stop
    while start < text.length:
        stop = word_end(text, start)
        if stop > start:
            tokens.append(string[start:stop])
        start = max(stop, start + 1)
        PyErr_CheckSignals()
    return tokens


# Samples as one flat array of small integers: their tokens, numbered in order of first sight.

cdef enum:
    CHARACTERS_PER_THREAD = 1 << 15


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


def encode(list samples):
    """Encode sequences of tokens, or of characters. An unhashable token raises TypeError."""
    cdef dict numbers = {}
    cdef i64 position = 0
    offsets = np.cumsum([0, *map(len, samples)], dtype=np.int64)
    symbols = np.empty(offsets[len(samples)], np.int32)
    cdef i32[::1] out = symbols
    for sample in samples:
        for index in range(len(sample)):
            out[position] = number_in(numbers, sample[index])
            position += 1
            if position % 4096 == 0:
                PyErr_CheckSignals()
    return Sequences(symbols, offsets, list(numbers))


cdef inline i32 number_in(dict numbers, token) except -1:
    number = numbers.get(token)
    if number is None:
        number = numbers[token] = len(numbers)
    return number


# Where a token first stands.
cdef struct Span:
    i64 text
    i64 start
    i64 stop


# A run of texts, whose tokens one thread numbers by itself.
cdef cppclass Part:
    i64 first_text, stop_text
    vector[i32] symbols
    vector[Span] tokens
    vector[i32] numbers  # of `tokens`, in the whole corpus


@cython.final
cdef class PartEncoder(Worker):
    cdef const Text* texts
    cdef Part* parts
    cdef i64* lengths
    cdef bint by_words, padded
    cdef i32 latin[256]
    # A trie of the tokens so far, so that only a new one costs a Python string.
    cdef PairTable spellings
    cdef vector[i32] number_of_spelling
    cdef vector[i32] symbols
    cdef vector[Span] tokens

    cdef int run(self, i64 item) except -1 nogil:
        cdef i64 i, before
        self.spellings.reset(0)
        self.number_of_spelling.clear()
        for i in range(256):
            self.latin[i] = NONE
        for i in range(self.parts[item].first_text, self.parts[item].stop_text):
            before = self.symbols.size()
            if self.by_words:
                self.encode_words(i)
            elif self.texts[i].length:
                self.encode_characters(i)
            self.lengths[i] = self.symbols.size() - before
            tick(self, self.texts[i].length)
        self.parts[item].symbols.swap(self.symbols)
        self.parts[item].tokens.swap(self.tokens)

    cdef int encode_characters(self, i64 i) except -1 nogil:
        cdef Text text = self.texts[i]
        cdef i64 position, start = self.symbols.size()
        cdef i32 code
        self.symbols.resize(start + text.length + 2 * self.padded)
        cdef i32* out = self.symbols.data() + start
        if self.padded:
            out[0] = out[text.length + 1] = self.latin_number(ord(" "), Span(NONE, 0, 1))
            out += 1
        for position in range(text.length):
            code = code_at(text, position)
            if code < 256:
                out[position] = self.latin_number(code, Span(i, position, position + 1))
            else:
                out[position] = self.token_number(Span(i, position, position + 1))

    cdef inline i32 latin_number(self, i32 code, Span span) except -1 nogil:
        if self.latin[code] == NONE:
            self.latin[code] = self.tokens.size()
            self.tokens.push_back(span)
        return self.latin[code]

    cdef int encode_words(self, i64 i) except -1 nogil:
        cdef i64 start = 0, stop
        while start < self.texts[i].length:
            stop = word_end(self.texts[i], start)
            if stop > start:
                self.symbols.push_back(self.token_number(Span(i, start, stop)))
            start = max(stop, start + 1)

    cdef inline i32 token_number(self, Span span) except -1 nogil:
        cdef Text text = self.texts[span.text]
        cdef i32 spelling = NONE
        cdef i64 position = span.start
        while position < span.stop:
            spelling = self.spellings.intern(spelling, spelling_step(text, &position, span.stop))
        if <i32>self.number_of_spelling.size() <= spelling:
            self.number_of_spelling.resize(2 * <i64>spelling + 1, <i32>NONE)
        if self.number_of_spelling[spelling] == NONE:
            self.number_of_spelling[spelling] = self.tokens.size()
            self.tokens.push_back(span)
        return self.number_of_spelling[spelling]


cdef class PartWriter(Worker):
    cdef const Part* parts
    cdef Sequences sequences

    cdef int run(self, i64 item) except -1 nogil:
        cdef const Part* part = &self.parts[item]
        cdef i32* out = <i32*>symbols_of(self.sequences, part.first_text)
        cdef size_t position
        for position in range(part.symbols.size()):
            out[position] = part.numbers[part.symbols[position]]


def encode_texts(list strings, bint by_words, bint padded, Job job):
    """Encode the characters or the words of each str, on all threads.

    If `padded`, the characters of a str that is not empty get a space at each end.
    """
    cdef vector[Text] texts
    cdef i64 n_characters = 0, part
    strings = list(strings)  # no other thread can then take a str away
    for string in strings:
        texts.push_back(text_of(string))
        n_characters += texts.back().length
    cdef i64 n_parts = min(job.n_threads, n_characters // CHARACTERS_PER_THREAD + 1)
    cdef vector[Part] parts = vector[Part](n_parts)
    for part in range(n_parts):
        parts[part].first_text = len(strings) * part // n_parts
        parts[part].stop_text = len(strings) * (part + 1) // n_parts
    offsets = np.zeros(len(strings) + 1, np.int64)
    cdef i64[::1] starts = offsets

    def make_encoder():
        cdef PartEncoder encoder = PartEncoder()
        encoder.texts = texts.data()
        encoder.parts = parts.data()
        encoder.lengths = &starts[0] + 1
        encoder.by_words = by_words
        encoder.padded = padded
        return encoder

    def make_writer():
        cdef PartWriter writer = PartWriter()
        writer.parts = parts.data()
        writer.sequences = sequences
        return writer

    job.run(make_encoder, n_parts)
    cdef dict numbers = {}
    for part in range(n_parts):
        for span in parts[part].tokens:
            token = " " if span.text == NONE else strings[span.text][span.start:span.stop]
            parts[part].numbers.push_back(number_in(numbers, token))
    offsets.cumsum(out=offsets)
    sequences = Sequences(np.empty(starts[len(strings)], np.int32), offsets, list(numbers))
    job.run(make_writer, n_parts)
    return sequences


# Numbers structures exactly, so that they can be counted like words.
#
# A structure is spelled as a sequence of its parts' numbers, and `number_of` is folded over the
# spelling: equal numbers mean equal structures.

cdef class Numbering:
    """Keeps the numbers of `known`, which it only reads, and numbers what is new from `first`."""

    def __init__(self, Numbering known=None):
        self.known, self.first = known, 0 if known is None else len(known)

    def __len__(self):
        return self.first + self.table.size()

    def pairs(self):
        """The two parts of each new number."""
        result = np.empty((self.table.size() + 1, 2), np.int32)
        cdef i32[:, ::1] view = result
        self.table.list_pairs(&view[0, 0])
        return result[:self.table.size()]
