"""Kernels over collections.

`bags` compares items, which `encoding` counts. `sets` compares another kernel's samples.
"""
