"""`Tree`, its converters and its kernels.

`tree`, `editing` and `dependencies` are the public structure, which `encoding` turns into flat
arrays. `engines` merges those into a `forest`, through which `sweep` takes one tree for each
row. `expansion` predicts, and explains by `fragment_search`, `fragment_shares` and
`partial_shares` over `subtrees`.
"""
