"""Finds the coefficients of a model, without an n × n matrix unless that is small.

Every loss is one kind of `problem`. `descent` solves it a coordinate at a time, on the `primal`
weights of the kernel's features, as laid out by `design`. `solve` certifies the result, and takes
kernels with no features through it in blocks. `gradient` needs only products with the matrix.
`libsvm` is faster on small matrices, and `choice` picks by estimated cost. `perceptron` has that
learner's passes, over features or a `row_cache`.
"""
