"""A kernel on a corpus, as a matrix whose rows are computed on request."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import TypeAlias

import numpy as np

from ..runtime import Floats, Integers, Job, muted, spans, steps
from ..runtime.parameters import COUNTINGS
from ..samples import Corpus
from .builder import Engine, Scaling, SelfValues, fill_rows
from .postings import Collection, Collector, Postings
from .shared_features import FeatureIndex, SharedFeatures

BAND_CELLS = 1 << 21
# The product of base ** power over the pairs, which need not be within float64.
Factors: TypeAlias = Sequence[tuple[float, int]]
MAX_CELLS = 1e12


@dataclass(eq=False)
class Matrix(ABC):
    """Computes rows on request. An overflow gives infinity or NaN, for the caller to refuse."""

    corpus: Corpus
    job: Job

    @property
    def is_bounded(self) -> bool:
        """Whether its values are known to be finite, even in float32."""
        return False

    @abstractmethod
    def diagonal(self) -> Floats:
        """k(x, x) for every sample of the corpus."""

    @abstractmethod
    def fill(self, rows: Integers, out: Floats, lower: bool) -> None:
        """Set out[r, j] = k(rows[r], j). With `lower`, only j <= rows[r] need be right."""

    def paired(self) -> Floats:
        """Return each row's value with its own column, for a corpus that `is_paired`."""
        raise NotImplementedError

    def block(self, rows: Integers, width: int, lower: bool = False) -> Floats:
        values = (np.zeros if lower else np.empty)((len(rows), width))
        self.fill(rows, values, lower)
        return values

    def check(self, rows: Integers, values: Floats) -> None:
        """Refuse any value of these rows that has overflowed."""
        if not self.is_bounded:
            name = self.corpus.name
            check_finite(values, lambda r, j: f"{name(int(rows[r]))} with {name(j)}")


@dataclass(eq=False)
class ScaledMatrix(Matrix):
    """Raw values that are normalised, or else multiplied by `factors`."""

    normalize: bool
    factors: Factors

    @abstractmethod
    def find_self_values(self) -> SelfValues: ...

    @property
    def is_bounded(self) -> bool:
        return self.normalize

    @cached_property
    def self_values(self) -> SelfValues:
        return self.find_self_values()

    @cached_property
    def scaling(self) -> Scaling:
        needed = self.normalize or self.corpus.rows is None
        values = self.self_values if needed else SelfValues(np.empty(0))
        return Scaling(values, self.normalize, self.factors)

    def find_pair_values(self) -> SelfValues:
        """Return the raw values of `paired`, at the rows' numbers."""
        raise NotImplementedError

    def paired(self) -> Floats:
        return self.scaling.apply_to_pairs(self.find_pair_values(), self.corpus.n_columns)

    def diagonal(self) -> Floats:
        return self.self_values.signs() if self.normalize else self.self_values.scaled(self.factors)


@dataclass(eq=False)
class EngineMatrix(ScaledMatrix):
    """`make_pairwise` compares any two samples, and `make_engine` is a faster way to whole rows."""

    make_pairwise: Callable[[], Engine]
    make_engine: Callable[[], Engine] | None = None
    known_self_values: Floats | None = None

    def find_self_values(self) -> SelfValues:
        if self.known_self_values is not None:
            return SelfValues(self.known_self_values)
        values = SelfValues(np.zeros(len(self.corpus)))
        values.compute(self.make_pairwise, np.arange(len(self.corpus)), self.job)
        return values

    def find_pair_values(self) -> SelfValues:
        values, n = SelfValues(np.zeros(len(self.corpus))), self.corpus.n_columns
        values.compute(self.make_engine or self.make_pairwise, np.arange(n, 2 * n), self.job, n)
        return values

    def fill(self, rows: Integers, out: Floats, lower: bool) -> None:
        fill_rows(self.make_engine or self.make_pairwise, self.scaling, rows, out, lower, self.job)


def postings_matrix(
    corpus: Corpus,
    job: Job,
    lists: tuple[Postings, Floats],
    normalize: bool,
    factors: Factors = (),
    counting: str = "count",
) -> EngineMatrix:
    """Return the matrix of explicit features, from their posting lists and self-values."""
    postings, self_values = lists
    kind = COUNTINGS.index(counting)
    with muted(job):
        index = FeatureIndex(postings, len(corpus), corpus.n_columns, kind, job)
    make_engine = partial(SharedFeatures, index)
    return EngineMatrix(corpus, job, normalize, factors, make_engine, None, self_values)


def collect_postings(
    corpus: Corpus, job: Job, make_collector: Callable[[], Collector], n_parts: int, counting: str
) -> tuple[Postings, Floats]:
    collection = Collection(len(corpus), corpus.n_columns, COUNTINGS.index(counting))
    return collection.gather(make_collector, n_parts, job)


class BandedMatrix(Matrix):
    """Computed with NumPy in float64, a band of rows at a time to bound the temporary memory."""

    @abstractmethod
    def band(self, rows: Integers, width: int, lower: bool) -> Floats:
        """The values of these rows with the first `width` columns, in an array of their own."""

    def fill(self, rows: Integers, out: Floats, lower: bool) -> None:
        n_columns = out.shape[1]
        bands = spans(len(rows), max(BAND_CELLS // max(n_columns, 1), 16 * self.job.n_threads))
        widths = [min(int(rows[b].max()) + 1, n_columns) if lower else n_columns for b in bands]
        with np.errstate(over="ignore", invalid="ignore"):
            for band, width in steps(self.job, list(zip(bands, widths, strict=True)), widths):
                out[band, :width] = self.band(rows[band], width, lower)


def check_finite(values: Floats, name: Callable[..., str]) -> None:
    """Refuse values that have overflowed. `name` says which kernel value an index has."""
    for band in spans(len(values), max(1, BAND_CELLS * len(values) // max(values.size, 1))):
        if not (finite := np.isfinite(values[band])).all():
            first, *others = np.argwhere(~finite)[0].tolist()
            raise OverflowError(
                f"The kernel value of {name(band.start + first, *others)} is beyond "
                f"{values.dtype}. Use normalize=True, also in any base kernel; or a smaller "
                "decay, weight or degree; or rescale the numbers"
            )


def check_not_negative(self_values: Floats, corpus: Corpus) -> None:
    if (self_values < 0).any():
        raise ValueError(
            f"{corpus.name(int(self_values.argmin()))} has a negative value with itself, so it "
            "cannot be normalised. The function or similarity is not positive semi-definite"
        )


def finite_diagonal(matrix: Matrix) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        values = matrix.diagonal()
    check_finite(values, lambda i: f"{matrix.corpus.name(i)} with itself")
    return values


def finite_pairs(matrix: Matrix) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        values, corpus = matrix.paired(), matrix.corpus
    check_finite(values, lambda j: f"{corpus.name(corpus.first_row + j)} with {corpus.name(j)}")
    return values


@dataclass(eq=False)
class CombinedMatrix(BandedMatrix):
    """A function of the sum or product of some matrices, which may overwrite its argument."""

    operands: list[Matrix]
    operator: np.ufunc = np.add
    function: Callable[[Floats], Floats] = np.asarray

    def _combine(self, values: Iterable[Floats]) -> Floats:
        """Combine the operands' values, holding two at a time."""
        return self.function(reduce(lambda a, b: self.operator(a, b, out=a), values))

    def diagonal(self) -> Floats:
        return self._combine(np.array(operand.diagonal(), float) for operand in self.operands)

    def paired(self) -> Floats:
        return self._combine(operand.paired() for operand in self.operands)

    def band(self, rows: Integers, width: int, lower: bool) -> Floats:
        return self._combine(m.block(rows, width, lower) for m in steps(self.job, self.operands))


@dataclass(eq=False)
class NormalizedMatrix(BandedMatrix):
    raw: Matrix
    is_bounded = True

    @cached_property
    def self_values(self) -> Floats:
        values = finite_diagonal(self.raw)
        check_not_negative(values, self.corpus)
        return values

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling(SelfValues(self.self_values), normalize=True)

    def diagonal(self) -> Floats:
        return np.sign(self.self_values)

    def band(self, rows: Integers, width: int, lower: bool) -> Floats:
        scaling, values = self.scaling, self.raw.block(rows, width, lower)
        self.raw.check(rows, values)
        scaling.apply(rows, values)
        return values

    def paired(self) -> Floats:
        scaling, n = self.scaling, self.corpus.n_columns
        return scaling.apply_to_pairs(SelfValues(np.append(np.zeros(n), finite_pairs(self.raw))), n)


def check_table_sizes(
    corpus: Corpus,
    sizes: Floats,
    with_self_values: bool,
    hint: str,
    count_cells: Callable[[int, int], float] | None = None,
) -> None:
    """Raise if a pair's table has too many cells: the product of its `sizes`, or `count_cells`."""
    if sizes.max(initial=0) ** 2 <= MAX_CELLS:
        return
    for i in np.flatnonzero(sizes * sizes.max() > MAX_CELLS).tolist():
        # With no columns, the corpus is there for its diagonal.
        partners = [i] if with_self_values or corpus.n_columns == 0 else []
        if corpus.is_paired:
            partners += [i - corpus.first_row] * (i >= corpus.first_row)
        elif i >= corpus.first_row:
            partners += np.flatnonzero(sizes[i] * sizes[: corpus.n_columns] > MAX_CELLS).tolist()
        for j in partners:
            if (cells := count_cells(i, j) if count_cells else sizes[i] * sizes[j]) > MAX_CELLS:
                raise ValueError(
                    f"{corpus.name(i)} with {'itself' if i == j else corpus.name(j)} needs a table "
                    f"of {cells:.2g} cells, over the limit of {MAX_CELLS:.0e}. {hint}"
                )
