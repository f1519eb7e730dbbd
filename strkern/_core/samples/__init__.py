"""Samples as users hold them, checked once and encoded as flat arrays.

`containers` reads lists, tables and arrays by row. `encoding` and `vectors` make arrays of them.
`case` converts texts as ``lowercase`` asks, through `folding`, `loosening` and `spacing`.
`adapting` turns rows into plain samples or back.
`vocabulary` and `sequences` give a new sample's tokens and structures the numbers that they had.
"""
