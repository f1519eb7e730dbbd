"""The scikit-learn estimators.

`model` is a fitted model with its explanations: the weights in `primal`, and Σᵢ αᵢ k(xᵢ, z) for
any term that has none. `classifier` and `regressor` fit theirs through `primal_model` and the
stages of `_training`, and `svm` and `perceptron` through `_solvers`. Those two also take a
matrix in place of samples, which only `dual` and `precomputed` know about.
"""
