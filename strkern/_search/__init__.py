"""Exact search for the most similar samples.

`neighbors` has the estimator, which checks its arguments and asks an `index`. That takes the fitted
samples through `encoding`, sorts them into a `catalog` of blocks and copies, and has one of two
engines. If the kernel's features can all be listed, it walks the start of some `postings`.
Otherwise `exhaustive` computes bands of the Gram matrix. Both hand their scores to a `selection`,
which keeps each query's best. The index also builds groups of duplicates from such searches.
"""
