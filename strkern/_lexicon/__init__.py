"""Similarities between words, which replace the exact match of tokens in some kernels.

`vectors` and `wordnet` are lexicons on `base`, which feeds native engines their `similarity`.
"""
