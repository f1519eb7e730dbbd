"""The step of ``lowercase="loose"`` that converts ASCII characters."""

from cpython.unicode cimport PyUnicode_4BYTE_KIND, PyUnicode_FromKindAndData
from libcpp.vector cimport vector

from ..runtime.common cimport i32, i64, u8
from .characters cimport Text, code_at, text_of

cdef i32 SPACE = ord(" ")
cdef u8 loose_ascii[128]
loose_ascii = [ord(c.lower()) if c.isalnum() else SPACE for c in map(chr, range(128))]


def loosen_ascii(string):
    """Return the text with ASCII letters in lower case, and single spaces between its words.

    Only ASCII characters that are neither letters nor digits separate words.
    """
    # An argument declared as str would refuse subclasses, such as NumPy's.
    if not isinstance(string, str):
        raise TypeError(f"Expected a str; got {type(string).__name__}")
    cdef Text text = text_of(<str>string)
    cdef vector[i32] loose
    cdef i64 position
    cdef i64 length = 0
    cdef i32 code
    cdef bint follows_word = False
    loose.resize(text.length + 1)
    for position in range(text.length):
        code = code_at(text, position)
        if code < 128:
            code = loose_ascii[code]
        loose[length] = code
        length += follows_word | (code != SPACE)
        follows_word = code != SPACE
    if length and not follows_word:
        length -= 1
    return PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, loose.data(), length)
