"""Kernels over collections.

`bags` compares items, `cells` categories and numbers, `sets` another kernel's samples, and `pairs`
the two members of a pair with each other.
"""
