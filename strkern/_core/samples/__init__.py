"""Samples as users hold them, checked once and encoded as flat arrays.

`containers` reads lists, tables and arrays by row. `encoding` and `vectors` make arrays of them.
`case` converts texts as ``lowercase`` asks. `tables` reads rows by column, and `cells` one value.
`vocabulary` and `sequences` give a new sample's tokens and structures the numbers that they had.
"""
