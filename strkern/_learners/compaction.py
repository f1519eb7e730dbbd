"""From a fitted model to a compact one: prune its weights, fit them again, and round them."""

from numbers import Real
from typing import Any

import numpy as np

from .._core.outputs import Classes
from .._core.runtime import Floats, Job, open_job, part_of, warn
from .._core.runtime.parameters import check_whole
from .._core.samples import are_tiny
from .._model.compact import CompactModel
from .._model.file_format import encode
from .._model.term import Term
from .._training.prune import prune, rounded, weight_sizes, with_rounded_norms
from .._training.refit import refit

# The refitted weights may compress less well, so only this share of the file is filled before.
_SIZE_BEFORE_REFIT = 0.98
# Of the squared scores. Dropping more with no refit costs about a point of accuracy.
_NOTABLE_LOSS = 0.1
# An n-gram takes far more memory than room in the file. Past this many, each counts for some bytes.
_FEW_NGRAMS = 125_000
_BYTES_PER_NGRAM = 16


def compact(
    self: Any, max_bytes: int = 2_000_000, *, min_df: int = 2, X: Any = None
) -> CompactModel:
    """Return a small model of the most useful features, which needs only NumPy.

    The kernel must be made of sums, scalings and columns of bag, category and number kernels, and
    of substring and spectrum kernels that have a longest length. None may have a function of yours.

    Parameters
    ----------
    max_bytes : int
        The most bytes that its file may take.
    min_df : int
        It holds no feature that fewer training samples have, counted as for the model's ``min_df``.
    X : samples, optional
        Samples, with no labels, on which the kept weights are fitted again. By default, the
        model's own. If it has none either, the weights are only pruned.

    Returns
    -------
    CompactModel
        A new model, which holds no training sample. This one is unchanged.
    """
    max_bytes = check_whole("max_bytes", max_bytes, 1)
    min_df = check_whole("min_df", min_df, 1)
    self._check_fitted()
    outputs = self._outputs
    is_classifier = isinstance(outputs, Classes)
    if is_classifier and not all(isinstance(each, str | Real) for each in outputs.labels.tolist()):
        raise TypeError("compact needs classes that are strings or numbers. Fit with such labels")
    samples = self._support() if hasattr(self, "support_samples_") else None
    if X is not None:
        samples = self._new_samples(X)
    if samples is not None and not len(samples):
        raise ValueError("X has 0 samples. Pass some, or leave it out")
    names = self.feature_names_in_.tolist() if hasattr(self, "feature_names_in_") else None
    intercepts = self.intercept_

    def file_of(terms: list[Term]) -> bytes:
        fills = hasattr(self, "fill_values_")
        return encode(outputs, intercepts, list(map(rounded, terms)), names, fills)

    def cost_of(terms: list[Term]) -> int:
        n_ngrams = sum(len(term.parents) for term in terms)
        return max(len(file_of(terms)), n_ngrams * min(max_bytes // _FEW_NGRAMS, _BYTES_PER_NGRAM))

    def cut_to(n_bytes: float, terms: list[Term]) -> list[Term]:
        return prune(terms, units, n_bytes, cost_of)

    with open_job(self.n_threads, self.progress, are_tiny(samples)) as job:
        whole = all_terms(self, job)
        units = np.ones(len(intercepts)) if is_classifier else _units(whole)
        terms = [term.pruned((term.frequencies >= min_df)[term.nodes]) for term in whole]
        terms = list(map(with_rounded_norms, terms))
        if samples is not None:
            terms = cut_to(_SIZE_BEFORE_REFIT * max_bytes, terms)
            scores = self._sample_scores(samples)
            spreads = np.abs(scores - intercepts).mean(axis=0) + 1e-300
            spreads *= not is_classifier
            with part_of(job, 0.6):
                terms, intercepts = refit(terms, samples, scores, intercepts, spreads, job)
        if samples is None or len(file_of(terms)) > max_bytes:
            terms = cut_to(max_bytes, terms)
    if len(data := file_of(terms)) > max_bytes:
        raise ValueError(
            f"max_bytes={max_bytes:,} is too small: the classes and settings alone take "
            f"{len(data):,} bytes"
        )
    if samples is None and _energy(terms, units) < (1 - _NOTABLE_LOSS) * _energy(whole, units):
        warn(
            "compact dropped much of the model, and has no samples to fit the rest on. For a "
            "better one, pass X, such as the training texts"
        )
    return CompactModel._from_bytes(data, "The compact model")


def all_terms(model: Any, job: Job) -> list[Term]:
    """Return a term for each summand. Dual ones are folded now, as nearly as they can be."""
    summands = dict(enumerate(model.kernel_._summands()))
    primal = model._primal
    terms = {} if primal is None else dict(zip(primal.positions, primal.linear.terms, strict=True))
    others = {i: each for i, each in summands.items() if i not in terms}
    if others and all(each._has_features for each in others.values()):
        folding = model._folding(others, 1, job, approximates=True)
        terms |= folding.fold(model._dual_support()[1], hasattr(model, "classes_"))
    for position, summand in summands.items():
        problem = "is no sum, scaling or column of the kernels that it takes, or has no max_length"
        if position in terms:
            problem = "has a function for its analyzer" * callable(terms[position].reader.analyzer)
        if problem:
            raise TypeError(
                f"Neither compact nor training in blocks takes the term {summand._describe()}, "
                f"which {problem}. Leave it out, or use fit and store the full model"
            )
    return [terms[position] for position in summands]


def _units(terms: list[Term]) -> Floats:
    """Return the size of each output's weights, since a regressor's targets have any units."""
    n_outputs = len(terms[0].scales)
    sizes = weight_sizes(terms, 0.5, np.ones(n_outputs))
    by_term = zip(terms, sizes, strict=True)
    return np.asarray(sum(np.bincount(t.outputs, each, n_outputs) for t, each in by_term) + 1e-300)


def _energy(terms: list[Term], units: Floats) -> float:
    return float(sum((sizes**2).sum() for sizes in weight_sizes(terms, 0.5, units)))
