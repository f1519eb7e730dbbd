"""A compact model: a trie of weighted n-grams for each term. It needs NumPy alone.

`model` is the public class. Each `term` is a few flat arrays, which `file_format` stores and from
which `scoring` builds its hash table. `_learners.compaction` makes such a model from a full one.
"""

MAGIC = b"\x89STRKERN"
