"""Finds the records that describe one thing, from the data alone.

tables       users' tables → paired columns of cells, each spelled in one way
records      those cells → the distinct rows, and their features
candidates   rows that share rare features → the pairs worth comparing
comparison   a pair → its similarities, column by column
scoring      similarities → one score, under weights learned from the clearest pairs
linking      scores → links, with probabilities from decoys
grouping     scores → groups, with probabilities from their margins
forests      the greedy assignment and the single linkage that those two build on
"""
