"""Samples as users hold them, checked once and encoded as flat arrays.

`containers` reads lists, tables and arrays by row. `encoding` and `vectors` make arrays of them.
`case` converts texts as ``lowercase`` asks, through `folding`, `loosening`, `spacing` and `names`.
`adapting` turns rows into plain samples or back. `spelling` makes a text of any cell.
`vocabulary` and `sequences` give a new sample's tokens and structures the numbers that they had.
"""
