"""Trains a classifier or regressor on more samples than one process can hold.

stores       where the blocks lie and the work on them runs: on disk, or on Dask's workers
fit          the stages in turn, from batches of samples in any order to a fitted model
vocabulary   blocks → the n-grams that the model will have
descent      blocks → their weighting, and then their weights, a block at a time
"""
