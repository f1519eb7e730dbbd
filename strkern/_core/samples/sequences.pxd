from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND

from ..runtime.common cimport NONE, PairTable, i32, i64, u8


cdef extern from "Python.h":
    Py_UCS4 PyUnicode_READ(int kind, const void* data, i64 index) noexcept nogil


# A str's own memory, which threads can read for as long as the str lives.
cdef struct Text:
    const void* data
    i64 length
    int kind


cdef enum Category:
    UNKNOWN
    SPACE
    WORD
    OTHER


cdef u8* CATEGORIES  # by code point, filled in at first sight

cdef u8 categorize(i32 code) except 0 nogil


cdef inline Text text_of(str text):
    # Cython lets None pass as a str, and `len` refuses it before the macros read it.
    cdef i64 length = len(text)
    return Text(data=PyUnicode_DATA(text), length=length, kind=PyUnicode_KIND(text))


cdef inline i32 code_at(Text text, i64 position) noexcept nogil:
    return <i32>PyUnicode_READ(text.kind, text.data, position)


cdef inline u8 category_of(i32 code) except 0 nogil:
    return CATEGORIES[code] if CATEGORIES[code] != UNKNOWN else categorize(code)


cdef inline i64 word_end(Text text, i64 start) except -1 nogil:
    """Return where the token that starts here ends: at once, if this is a space."""
    cdef u8 category = category_of(code_at(text, start))
    cdef i64 stop = start + 1
    if category != WORD:
        return start if category == SPACE else stop
    while stop < text.length and category_of(code_at(text, stop)) == WORD:
        stop += 1
    return stop


cdef inline i32 spelling_step(Text text, i64* position, i64 stop) noexcept nogil:
    """Advance over up to four ASCII characters, or any other one, and return a number for them."""
    cdef i32 step = code_at(text, position[0])
    step = step + 128 if step < 128 else -step
    position[0] += 1
    while 0 < step < 1 << 28 and position[0] < stop and code_at(text, position[0]) < 128:
        step = step << 7 | code_at(text, position[0])
        position[0] += 1
    return step


cdef class Sequences:
    cdef readonly object symbols, offsets
    cdef readonly list vocabulary
    cdef readonly i64 n_samples
    cdef const i32* data
    cdef const i64* starts


cdef inline const i32* symbols_of(Sequences sequences, i64 i) noexcept nogil:
    return sequences.data + sequences.starts[i]


cdef inline i64 length_of(Sequences sequences, i64 i) noexcept nogil:
    return sequences.starts[i + 1] - sequences.starts[i]


cdef class Numbering:
    cdef PairTable table
    cdef Numbering known
    cdef readonly i32 first


cdef inline i32 number_of(Numbering numbering, i32 a, i32 b) except -1 nogil:
    cdef i32 known = NONE if numbering.known is None else numbering.known.table.get(a, b)
    return known if known != NONE else numbering.first + numbering.table.intern(a, b)
