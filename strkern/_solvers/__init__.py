"""Finds a model's coefficients in float64, without an n × n matrix unless that is small.

A kernel's terms are explicit (`design`) if they are vectors or features that can be listed, or else
implicit. Every loss is one kind of `problem`. `descent` solves it a coordinate at a time, on the
primal weights of the features. `solve` certifies the result, and takes implicit terms through it
in blocks. `gradient` needs only products with the matrix. `choice` picks among them and libsvm,
which is faster on small matrices. `perceptron` has that learner's passes.
"""
