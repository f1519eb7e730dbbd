"""Turns a fitted model into a `CompactModel`, one stage a file.

ngrams     the kernel's terms → their n-grams in the support
primal     coefficients → the most useful primal weights, w = Σᵢ coefᵢ φ(xᵢ)
tries      those weights → a trie for each term, cut to any number of them
refit      the weights that fit the file → weights that give the full model's scores again
build      the stages in turn, within the file's size
"""
