"""Kernels over collections.

`bags` compares items, which `encoding` counts. `sets` compares another kernel's samples,
and `pairs` the two members of a pair with each other.
"""
