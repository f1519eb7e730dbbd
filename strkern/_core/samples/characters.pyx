"""Reads the characters and words of a str in place, without the GIL."""

from cpython.exc cimport PyErr_CheckSignals

import unicodedata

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
