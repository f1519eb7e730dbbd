"""Kernels over one cell of a table: a category, or a number."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .._core.counted import CountedKernel
from .._core.features.evidence import Evidence, Predicate, Ranking
from .._core.features.space import CountedSpace, Occurrences
from .._core.gram import Matrix
from .._core.gram.vectors import sparse_matrix
from .._core.runtime import Floats, Integers, Job, public
from .._core.samples import Corpus, Samples
from .._core.samples.cells import categories_of, numbers_of, split_between_knots, value_finder


class _CellSpace(CountedSpace):
    def place(self, sample: Samples, features: Ranking, shares: Floats) -> Evidence:
        return Evidence(sample.rows(), features, [0], shares.sum(keepdims=True))


class CategorySpace(_CellSpace):
    def first_occurrences(self, corpus: Corpus, job: Job) -> Occurrences:
        self.numbers: dict[Any, int] = {}
        categories = [category for part in corpus.parts for category in categories_of(part)]
        return _one_each(categories, {}, self.numbers)

    def occurrences(self, samples: Samples, job: Job) -> Occurrences:
        categories = categories_of(samples)
        if unseen := set(categories).difference(self.numbers):
            known = {category: self._find_value(category) for category in unseen}
            categories = [known.get(category, category) for category in categories]
        return _one_each(categories, self.numbers, {})

    @cached_property
    def _find_value(self) -> Callable[[Any], Any]:
        return value_finder(self.numbers)

    def spell(self, features: Integers, job: Job) -> list[Any]:
        categories = list(self.numbers)
        return [Predicate.of_category(categories[feature]) for feature in features.tolist()]


def _one_each(categories: list[Any], known: dict[Any, int], new: dict[Any, int]) -> Occurrences:
    """Number the categories that are not `known` after those that are, and add them to `new`."""
    features = [
        known[each] if each in known else new.setdefault(each, len(known) + len(new))
        for each in categories
    ]
    offsets = np.arange(len(features) + 1)
    return Occurrences(np.array(features, np.int32), offsets, np.ones(len(new)))


@public
class CategoryKernel(CountedKernel):
    """1 if two values are equal, and otherwise 0. All missing values are one category.

    Examples
    --------
    >>> from strkern import CategoryKernel
    >>> CategoryKernel()(["red", None], ["red", "blue", float("nan")]).tolist()
    [[1.0, 0.0, 0.0], [0.0, 0.0, 1.0]]
    """

    _reads = "category"
    _is_readable = True
    normalize = True

    def _check_parameters(self) -> None:
        pass

    def _space(self) -> CountedSpace:
        return CategorySpace()


class KnotSpace(_CellSpace):
    """A feature for each knot, and then one for a missing value."""

    def __init__(self, knots: Floats) -> None:
        super().__init__()
        self.knots = knots
        self.spellings = Predicate.of_knots(knots.tolist())

    def first_occurrences(self, corpus: Corpus, job: Job) -> Occurrences:
        numbers = np.concatenate([numbers_of(part) for part in corpus.parts])
        features, offsets, amounts = split_between_knots(numbers, self.knots)
        return Occurrences(features, offsets, np.ones(len(self.spellings)), amounts)

    def occurrences(self, samples: Samples, job: Job) -> Occurrences:
        return self.first_occurrences(Corpus(samples), job)._replace(weights=np.empty(0))


@public
class NumberKernel(CountedKernel):
    """The cosine of two numbers' shares of the knots.

    A number is split between the two knots around it, in proportion to its nearness. Beyond the
    ends it counts as the end. All missing values share one feature. A date counts in years, a
    duration in days, and a time in hours.

    Parameters
    ----------
    knots : sequence of float
        One or more finite, strictly increasing numbers, such as the training set's quantiles.

    Examples
    --------
    >>> from strkern import NumberKernel
    >>> round(NumberKernel([0, 10, 20]).pair(5, 10), 4)
    0.7071
    """

    _reads = "number"
    _is_readable = True
    normalize = True

    def __init__(self, knots: Sequence[float]) -> None:
        self.knots = knots

    def _check_parameters(self) -> None:
        message = f"knots must be a list of finite, increasing numbers; got {self.knots!r:.80}"
        if np.ndim(np.asarray(self.knots, object)) != 1:
            raise TypeError(message)
        knots = numbers_of(Samples.of(self.knots, "knots"))
        with np.errstate(all="ignore"):
            gaps = np.diff(knots)
        if not (len(knots) and np.isfinite([*knots, *gaps]).all() and (gaps > 0).all()):
            raise ValueError(message)

    def _space(self) -> CountedSpace:
        return KnotSpace(numbers_of(Samples.of(self.knots)))

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        shares = self._space().first_occurrences(corpus, job).summed()
        return sparse_matrix(corpus, job, shares, normalize=True)
