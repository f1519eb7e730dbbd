"""Kernels over windows of a fixed length, for DNA and proteins.

`kernels` turn their parameters into a `definition`: a weight for each Hamming distance. For a
matrix, `engines` picks between comparing `windows`, in bytes or in bits, and the posting lists or
the table over all windows in `table`. That table also trains and predicts, in `expansion`, which
falls back on `windows` to explain where no table fits.
"""
