"""Kernels over `bags` of items, `cells` of a table, and `sets` or pairs of other samples."""
