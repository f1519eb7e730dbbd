"""How `KernelClassifier` and `KernelRegressor` fit their linear model, one stage a file.

training_set   samples → explicit features, with their idf; vectors; and the terms that have neither
repeats        finds a set that was repeated as a whole
targets        labels and weights → an output for each class, and the samples to hold out
weighting      features and classes → each feature's weight in each output
hinge, ridge   weighted features → coefficients; `lanes` is the classifier's fast solver
calibration    the scores of `calibration_set` → the link from scores to probabilities
frequencies    features → how many samples have each, where copies and quotations count once
fold           coefficients → the primal weights, as the terms of a linear model
prune, refit   those terms → the fewer weights of a compact model
"""
