"""Kernels over contiguous substrings; `gappy` has the one over subsequences.

`substrings` has the kernels, and `substring_engines` picks one of three engines for a matrix:
the two in `substring_pairs`, or posting lists from `repeats`. `spaces` lists the features, by
`ngrams` or by the segments of an `automaton`. `expansion` predicts through an automaton too.
"""
