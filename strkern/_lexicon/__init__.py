"""Similarities between words, which replace the exact match of tokens in some kernels.

`vectors` and `wordnet` are lexicons on `base`. `smoothed` feeds a native engine their `similarity`
a block at a time.
"""
