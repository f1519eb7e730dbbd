"""`Graph` and its kernels.

`graph` is the public structure and its flat arrays, which `walks` fills. Each of the `kernels` says
which features a graph has, as numbered by `walks`.
"""
