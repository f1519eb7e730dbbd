"""The part of a fitted model that needs no sample: primal weights for n-grams and for vectors.

Any other summand of the kernel is dual, and keeps its support.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from .._core.features.evidence import Evidence, unsplit
from .._core.gram import check_finite, combine_rows
from .._core.kernel import Kernel
from .._core.outputs import Numbers
from .._core.runtime import Floats, Integers, Job
from .._core.runtime.products import dot_rows
from .._core.samples import Samples
from .._model.file_format import decode, encode
from .._model.linear import LinearTerms
from .._solvers.design import add_up
from .._training.explicit import ExplicitTerms, explicit_summands
from .._training.fold import Folding


class VectorTerm(NamedTuple):
    """The weights of a summand that is a dot product, for the `columns` that were in use."""

    position: int
    width: int
    columns: Integers
    weights: Floats

    def scores(self, summand: Kernel, samples: Samples, job: Job) -> Floats:
        found = summand._vectors(samples, job)
        assert found is not None
        vectors, weight = found
        # An encoder cannot tell the width of blank texts.
        if not (vectors.shape[1] and self.width):
            return np.zeros((len(samples), len(self.weights)))
        if vectors.shape[1] != self.width:
            raise ValueError(
                f"{samples.name(0)} has {vectors.shape[1]} numbers, and the training samples had "
                f"{self.width}"
            )
        vectors = _select(vectors, self.columns).astype(float, copy=False)
        with np.errstate(over="ignore", invalid="ignore"):
            is_sparse = sparse.issparse(vectors)
            scores = vectors @ self.weights.T if is_sparse else dot_rows(vectors, self.weights, job)
            scores = scores * weight
        check_finite(scores, lambda i, _: f"{samples.name(i)}, times the weights,")
        return np.asarray(scores)


def _select(vectors: Any, columns: Integers) -> Any:
    """Hashed features have billions of columns, which SciPy's own indexing would count."""
    if len(columns) == vectors.shape[1] or not sparse.issparse(vectors):
        return vectors if len(columns) == vectors.shape[1] else vectors[:, columns]
    places = np.searchsorted(columns, vectors.indices)
    is_used = np.append(columns, [-1])[places] == vectors.indices
    starts = np.concatenate([[0], is_used.cumsum()])[vectors.indptr]
    entries = vectors.data[is_used], places[is_used], starts
    return sparse.csr_array(entries, (vectors.shape[0], len(columns)))


@dataclass(frozen=True, eq=False)
class Primal:
    """`positions` has that of each of the linear terms among the kernel's summands."""

    summands: list[Kernel]
    positions: list[int]
    linear: LinearTerms
    vectors: list[VectorTerm]
    min_df: int

    @classmethod
    def fold(
        cls,
        kernel: Kernel,
        support: Samples,
        coef: Floats,
        folding: Folding | None,
        is_classifier: bool,
        job: Job,
    ) -> Self:
        """`folding` is that of the weighted terms. Without a weighting they are listed again."""
        summands = kernel._summands()
        terms = {} if folding is None else folding.fold(coef, is_classifier)
        if folding is None and len(support) and (explicit := explicit_summands(kernel)):
            # Features that pass memory or float64 are left to the kernel, as in training.
            with suppress(MemoryError, OverflowError):
                unweighted = ExplicitTerms.of(explicit, support, None, job)
                if all(np.isfinite(each.self_values).all() for each in unweighted.statistics):
                    terms = Folding(unweighted, None, 1, job).fold(coef, is_classifier)
        vectors = []
        for position, summand in enumerate(summands if len(support) else []):
            if (found := summand._vectors(support, job)) is not None:
                rows, width = found[0], found[0].shape[1]
                columns = np.unique(rows.indices) if sparse.issparse(rows) else np.arange(width)
                weights = combine_rows(coef, _select(rows, columns))
                vectors.append(VectorTerm(position, width, columns, weights))
        min_df = 1 if folding is None else folding.min_df
        return cls(summands, list(terms), LinearTerms(list(terms.values())), vectors, min_df)

    @property
    def is_linear(self) -> bool:
        """Whether the linear terms are all that there is."""
        return len(self.positions) == len(self.summands)

    @property
    def dual_kernel(self) -> Kernel | None:
        """The sum of the other summands."""
        folded = {*self.positions, *(term.position for term in self.vectors)}
        return add_up([each for i, each in enumerate(self.summands) if i not in folded])

    def vector_scores(self, samples: Samples, job: Job) -> list[Floats]:
        return [term.scores(self.summands[term.position], samples, job) for term in self.vectors]

    def evidence(self, sample: Samples, output_signs: Floats, n: int, job: Job) -> list[Evidence]:
        found = self.linear.evidence(sample, output_signs, n)
        for term, [scores] in zip(self.vectors, self.vector_scores(sample, job), strict=True):
            found.append(unsplit(scores @ output_signs, self.summands[term.position]._columns))
        return found

    def state(self) -> dict[str, Any]:
        """Return what is stored: plain values, and the terms in a compact model's format."""
        n_outputs = len(self.linear.terms[0].scales) if self.positions else 1
        data = encode(Numbers(n_outputs, 2), np.zeros(n_outputs), self.linear.terms)
        return {
            "positions": self.positions,
            "terms": np.frombuffer(data, np.uint8),
            "vectors": list(map(tuple, self.vectors)),
            "min_df": self.min_df,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], kernel: Kernel, n_outputs: int) -> Self:
        summands = kernel._summands()
        terms = decode(state["terms"].tobytes(), "The model's weights").linear.terms
        for t, position in enumerate(state["positions"]):
            leaf = summands[position]
            while hasattr(leaf, "base"):
                leaf = leaf.base
            if callable(analyzer := getattr(leaf, "analyzer", None)):
                terms[t] = replace(terms[t], reader=terms[t].reader._replace(analyzer=analyzer))
        vectors = [VectorTerm(*fields) for fields in state["vectors"]]
        fits = [len(term.scales) for term in terms] == [n_outputs] * len(state["positions"])
        for position, _, columns, weights in vectors:
            fits &= 0 <= position < len(summands) and bool(np.isfinite(weights).all())
            fits &= weights.shape == (n_outputs, len(columns)) and weights.dtype == float
        if not fits:
            raise ValueError("its weights do not fit kernel_ and intercept_")
        return cls(summands, state["positions"], LinearTerms(terms), vectors, state["min_df"])
