"""The subsequence kernel.

`kernel` picks between the `tables` of each pair and explicit features.
"""
