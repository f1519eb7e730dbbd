"""Kernels over windows of a fixed length, for DNA and proteins.

`kernels` turn their parameters into a `definition`: a weight for each of the Hamming `distances`,
over an `alphabet`. For a matrix, `engines` picks between comparing `windows`, in bytes or
in bits, the posting lists of `collectors`, and a `table` over all windows. That table also
trains and predicts, in `expansion`, which falls back on `windows` to explain where no table fits.
"""
