"""The step of ``lowercase="loose"`` that converts ASCII characters."""

from cpython.unicode cimport PyUnicode_FromKindAndData
from libc.stdint cimport uint16_t
from libcpp.vector cimport vector

from ..runtime.common cimport i32, i64, u8
from .sequences cimport Text, text_of

ctypedef fused Code:
    u8
    uint16_t
    i32

cdef enum:
    SPACE = 32

cdef u8 loose_ascii[128]
loose_ascii = [ord(c.lower()) if c.isalnum() else SPACE for c in map(chr, range(128))]


cdef str _loosen(const Code* codes, i64 n_codes, Code* loose):
    cdef i64 position
    cdef i64 length = 0
    cdef Code code
    cdef bint follows_word = False
    for position in range(n_codes):
        code = codes[position]
        if code < 128:
            code = loose_ascii[code]
        loose[length] = code
        length += follows_word | (code != SPACE)
        follows_word = code != SPACE
    if length and not follows_word:
        length -= 1
    return PyUnicode_FromKindAndData(sizeof(Code), loose, length)


def loosen_ascii(list strings):
    """Return the texts with ASCII letters in lower case, and single spaces between their words.

    Only ASCII characters that are neither letters nor digits separate words.
    """
    cdef list loose = []
    cdef vector[i32] buffer
    cdef Text text
    for string in strings:
        # A variable declared as str would refuse subclasses, such as NumPy's.
        if not isinstance(string, str):
            raise TypeError(f"Expected a str; got {type(string).__name__}")
        text = text_of(<str>string)
        if text.length >= <i64>buffer.size():
            buffer.resize(text.length + 1)
        if text.kind == 1:
            loose.append(_loosen(<const u8*>text.data, text.length, <u8*>buffer.data()))
        elif text.kind == 2:
            loose.append(_loosen(<const uint16_t*>text.data, text.length, <uint16_t*>buffer.data()))
        else:
            loose.append(_loosen(<const i32*>text.data, text.length, buffer.data()))
    return loose
