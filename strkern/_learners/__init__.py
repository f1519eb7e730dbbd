"""The scikit-learn estimators. They store samples and plain arrays, and never an index.

`model` is a fitted f(z) = Σᵢ αᵢ k(xᵢ, z) + b with its explanations, and `dual` adds classes to it.
`classifier` and `regressor` fit theirs through the stages of `linear`, and `solvers` serves every
learner. Models read X through `inputs`, so that only `precomputed` knows about matrices given in
its place.
"""
