"""`Tree`, its converters and its kernels.

`tree` and `dependencies` are the public structure. `engines` merges trees into a
`forest`, through which `sweep` takes one tree for each row or prediction. `fragment_search` and
`shares` explain a score.
"""
