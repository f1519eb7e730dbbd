"""The contract that every kernel keeps. It knows no family of kernels.

A `kernel` says what it reads, and gives up to three views of itself: a `Matrix` of its values, its
`Features`, and an `Expansion` that scores new samples. `algebra` makes kernels of other kernels.
Each folder below imports only those before it:

runtime    threads, memory, progress and checks of arguments
samples    users' containers, and samples as flat arrays
gram       the Gram builder, and the engines that several families use
features   explicit features as sparse rows
"""
