"""Weights for a kernel's features, learned from the training samples (docs/classifier.md).

`statistics` has the formulas, for one term. `weighted` applies them to all of a kernel's terms, for
the solvers, of which `lanes` is the fastest, and `expansion` for prediction.
"""
