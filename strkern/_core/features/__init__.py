"""Kernels as explicit features: K = Σ over terms of S Φ W Φᵀ S.

A `space` numbers the features of some samples and finds them again in others, as sparse `rows`.
`terms` has `Features` and its algebra. `statistics` sorts features by their `frequencies` and
weights them by idf. `products` weights them in each output, and `columns` exports them for SciPy.
"""
