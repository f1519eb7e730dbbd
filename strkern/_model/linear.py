"""The sum of some terms: its scores, and the features behind them."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from .._core.features.evidence import Evidence
from .._core.runtime import Floats, machine
from .._core.samples import Samples
from .._core.samples.case import convert_case
from .scoring import Scorer
from .term import Term


class LinearTerms:
    """It is read-only, so threads can share it. Making it builds and checks every table."""

    def __init__(self, terms: list[Term]) -> None:
        self.terms = terms
        self._scorer = Scorer([term.table for term in terms])
        readers = [term.reader for term in terms]
        self.takes_list_of_str = len({reader.lowercase for reader in readers}) == 1 and all(
            reader.reads_texts and reader.sample_type == "str" and not reader.columns
            for reader in readers
        )

    def __deepcopy__(self, memo: dict[int, Any]) -> "LinearTerms":
        return self

    def text_scores(self, X: Any, intercepts: Floats, open_job: Callable[[], Any]) -> Floats | None:
        """Return the scores by the short way, if X is a list of str that all the terms read alike.

        The scorer is then the first to look at a sample.
        """
        if type(X) is not list or not self.takes_list_of_str:
            return None
        scores = intercepts[None].repeat(len(X), 0)
        try:
            texts = [convert_case(X, self.terms[0].reader.lowercase)] * len(self.terms)
            self._scorer.add_scores(texts, scores, machine.SIMD, open_job)
        except (AttributeError, TypeError):
            return None
        return scores

    def scores(self, samples: Samples, intercepts: Floats, open_job: Callable[[], Any]) -> Floats:
        scores = intercepts[None].repeat(len(samples), 0)
        converted: dict[Any, Any] = {}
        inputs = [term.read(samples, converted) for term in self.terms]
        self._scorer.add_scores(inputs, scores, machine.SIMD, open_job)
        if not np.isfinite(scores).all():
            row = int(np.isfinite(scores).all(axis=1).argmin())
            raise OverflowError(f"The score of {samples.name(row)} is beyond float64. Rescale it")
        return scores

    def evidence(self, sample: Samples, output_signs: Floats, n: int) -> list[Evidence]:
        return [_on_columns(term, term.evidence(sample, output_signs, n)) for term in self.terms]

    def top_features(self, output_signs: Floats, n: int) -> list[Evidence]:
        return [_on_columns(term, term.strongest(output_signs, n)) for term in self.terms]


def _on_columns(term: Term, evidence: Evidence) -> Evidence:
    return reduce(Evidence.on, reversed(term.reader.columns), evidence)
