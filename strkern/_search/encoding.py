"""Turns samples into what a kernel's terms compare: sparse features, dense vectors, or neither."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from .._core.features.columns import Columns
from .._core.features.statistics import weight_by_idf
from .._core.features.terms import inverse_norms
from .._core.gram import check_finite, diagonal, squared_norms
from .._core.kernel import Kernel, encoders_in
from .._core.runtime import Floats, Integers, Job
from .._core.samples import Samples
from .._core.samples.containers import is_sparse
from .._solvers.design import add_up, split_by_features


class Encoded(NamedTuple):
    """Some samples. `features` is a CSR matrix or None, and `vectors` has an array a term."""

    samples: Samples
    features: Any
    vectors: list[Floats]
    self_values_without_vectors: Floats

    @property
    def self_values(self) -> Floats:
        return sum(map(squared_norms, self.vectors), self.self_values_without_vectors)

    def centred(self, origins: list[Floats]) -> Self:
        """Move the vectors, which keeps their distances and lets float64 resolve them."""
        by_term = zip(self.vectors, origins, strict=True)
        return self._replace(vectors=[vectors - origin for vectors, origin in by_term])


class Queries(NamedTuple):
    """Some `rows` of encoded samples, each with a block, a spelling, and a position to skip."""

    encoded: Encoded
    rows: Integers
    blocks: Integers
    excluded: Integers
    spellings: Integers

    def take(self, chosen: Integers | slice) -> Self:
        return type(self)(self.encoded, *(np.ascontiguousarray(each[chosen]) for each in self[1:]))


class SampleEncoder:
    """The kernel's value is the dot products of the features and vectors, plus that of `implicit`.

    `fitted` has the samples that it learned the features from.
    """

    fitted: Encoded

    def __init__(self, kernel: Kernel, samples: Samples, use_idf: bool, job: Job) -> None:
        explicit, rest = split_by_features(kernel)
        self.columns = None if explicit is None else _learn_columns(explicit, samples, use_idf, job)
        self.vector_terms: list[Kernel] = []
        implicit: list[Kernel] = []
        for term in [] if rest is None else rest._summands():
            found = term._vectors(samples, job)
            is_dense = found is not None and not is_sparse(found[0]) and found[0].size > 0
            (self.vector_terms if is_dense else implicit).append(term)
        self.implicit = add_up(implicit)
        self.fitted = self.encode(samples, job, are_fitted=True)

    def encode(self, samples: Samples, job: Job, are_fitted: bool = False) -> Encoded:
        vectors = [_dense_vectors(term, samples, job) for term in self.vector_terms]
        for asked, fitted in () if are_fitted else zip(vectors, self.fitted.vectors, strict=True):
            if asked.shape[1] != fitted.shape[1]:
                sizes = f"{asked.shape[1]} numbers, and the fitted samples have {fitted.shape[1]}"
                raise ValueError(f"{samples.name(0)} has {sizes}. Give vectors of one length")
        self_values = np.zeros(len(samples))
        matrix = None
        if self.columns is not None:
            features = self.columns.features
            found = features.support_counts if are_fitted else features.find(samples, job)
            matrix = self.columns.matrix(samples, found, job)
            self_values += features.diagonal(found, job)
        if self.implicit is not None:
            self_values += diagonal(self.implicit._matrix, samples, job)
        encoded = Encoded(samples, matrix, vectors, self_values)
        check_finite(encoded.self_values, lambda i: f"{samples.name(i)} with itself")
        return encoded


def _learn_columns(kernel: Kernel, samples: Samples, use_idf: bool, job: Job) -> Columns:
    """Return the samples' features, with columns that go from common to rare."""
    with np.errstate(all="ignore"):
        features = kernel._features(samples, job, padded=use_idf).as_products()
        if use_idf:
            features, _ = weight_by_idf(features, job, power=2)
    frequencies = [term.counts.rows.frequencies(term.n_features, job) for term in features.terms]
    order = np.argsort(-np.concatenate(frequencies), kind="stable")
    numbers = np.empty(len(order), np.int32)
    numbers[order] = np.arange(len(order))
    indices = np.split(numbers, np.cumsum([len(each) for each in frequencies[:-1]], dtype=int))
    return Columns(features, indices, len(numbers), is_canonical=False)


def _dense_vectors(term: Kernel, samples: Samples, job: Job) -> Floats:
    found = term._vectors(samples, job)
    assert found is not None
    vectors, weight = found
    vectors = np.array(vectors.toarray() if is_sparse(vectors) else vectors, float)
    if encoders_in(term):
        # An encoder's vectors have a norm of 1 only in float32, and a copy should score just 1.
        vectors *= inverse_norms(squared_norms(vectors))[:, None]
    vectors *= math.sqrt(weight)
    return np.asarray(vectors)
