"""Kernels as explicit features: K = Σ over terms of S Φ W Φᵀ S.

A `space` numbers the features of some samples and finds them again in others, as sparse `rows`.
`occurrences` is the space of anything that can be numbered and counted. `terms` has `Features` and
its algebra. `statistics` sorts features by their `frequencies` and weights them by idf. `products`
weights them in each output, and `columns` writes them out for SciPy.
"""
