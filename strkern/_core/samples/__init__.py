"""Samples as users hold them, checked once and encoded as flat arrays.

`containers` reads lists, tables and arrays by row. `encoding` and `vectors` make arrays of them.
`case` converts texts as ``lowercase`` asks, with `spacing`. `tables` reads rows by column, and
`cells` reads one value as a number, a category or a text.
`vocabulary` and `sequences` give a new sample's tokens and structures the numbers that they had.
"""
