"""Samples as users hold them, checked once and encoded as flat arrays.

`containers` reads lists, tables and arrays by row. `encoding` and `vectors` make arrays of them.
`case` converts texts as ``lowercase`` asks. `tables` reads rows by column, and `cells` one value.
`vocabulary` and `sequences` give a new sample's tokens and structures the numbers that they had.
"""

from .case import Lowercase
from .containers import Corpus, Samples, are_tiny, describe, is_frame, is_missing, is_nltk_tree
from .frames import Schema, as_array
from .sequences import Numbering, Sequences
from .vocabulary import Vocabulary
