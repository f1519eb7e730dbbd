"""Similarities between words, which replace the exact match of tokens in some kernels.

`lexicons` has the public ones. `base` tabulates any, and feeds native engines their `similarity`.
"""
