"""The kernels.

A kernel checks its parameters, encodes a `Corpus`, and returns a lazy `Matrix` over it. `base` has
the public call, which is the same for all; `matrix` has the kinds of matrix, and `output` writes
any of them out. Each family picks its engine in one `choose_engine` function.
"""
