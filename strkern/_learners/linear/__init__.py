"""How `KernelClassifier` and `KernelRegressor` fit their linear model, one stage a file.

training_set   samples → features, with their idf; vectors; and the terms that have neither
repeats        finds a set that was repeated as a whole
targets        labels and weights → an output for each class, and the samples to hold out
weighting      features and classes → each feature's weight in each output
lane_table     features and their weights → a table for eight outputs, which `lanes` trains
hinge, ridge   weighted features → coefficients; `lanes` is the classifier's fast solver
calibration    the scores of `calibration_set` → the link from scores to probabilities
expansion      coefficients → the scores and explanations of new samples
"""
