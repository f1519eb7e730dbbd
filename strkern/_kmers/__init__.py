"""Kernels over windows of a fixed length, for DNA and proteins.

`kernels` turn their parameters into a weight for each Hamming distance, over an `alphabet`.
`engines` picks between comparing `windows` and the posting lists of `collectors`.
"""
