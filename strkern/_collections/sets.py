"""Kernels whose samples are made of another kernel's samples."""

from collections.abc import Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._core.gram.matrix import BAND_CELLS, BandedMatrix, Matrix, NormalizedMatrix
from .._core.kernel import Kernel, check_kernel
from .._core.runtime.job import Job
from .._core.runtime.parameters import check_choice, check_flag
from .._core.runtime.progress import muted, spans, steps
from .._core.runtime.public import public
from .._core.runtime.types import Floats, Integers
from .._core.samples.containers import Corpus, Samples, describe, is_frame, is_nltk_tree

# Self-values come from small square matrices, of which only the diagonal blocks are used.
_MEMBERS_PER_SELF_BLOCK = 256
_MEMBER_PAIRS_PER_BLOCK = 1 << 16
_ROUNDING = 2e-15


@dataclass(frozen=True)
class Members:
    """The members of some samples, end to end. `owners` has a row of their signs a sample."""

    samples: Samples
    owners: Any

    @classmethod
    def of(cls, collections: Samples, signs: tuple[int, ...] | None) -> "Members":
        """With `signs`, every sample has one member for each."""
        lists = [_members(collections, i, row, signs) for i, row in enumerate(collections.rows())]
        starts = np.cumsum([0, *map(len, lists)])

        def name(member: int) -> str:
            owner = int(np.searchsorted(starts, member, "right")) - 1
            return f"{collections.name(owner)}[{member - starts[owner]}]"

        weights = np.tile(signs, len(lists)) if signs else np.ones(starts[-1])
        shape = len(lists), starts[-1]
        owners = sparse.csr_array((weights, np.arange(starts[-1]), starts), shape)
        return cls(Samples([member for members in lists for member in members], name), owners)


def _members(samples: Samples, index: int, sample: Any, signs: tuple[int, ...] | None) -> list[Any]:
    if is_frame(sample):
        sample = Samples.of(sample).rows()
    is_array = hasattr(sample, "__array__") and np.ndim(sample) > 0
    ordered = is_array or (isinstance(sample, list | tuple) and not is_nltk_tree(sample))
    wanted = "a pair (a, b)" if signs else "a list"
    if not ordered and (signs or not isinstance(sample, Set)):
        raise TypeError(
            f"{samples.name(index)} is {describe(sample)}; expected {wanted} of the base kernel's "
            "samples"
        )
    if signs and len(sample) != len(signs):
        raise ValueError(f"{samples.name(index)} has {len(sample)} members; expected {wanted}")
    return list(sample)


@dataclass(eq=False)
class SummedMatrix(BandedMatrix):
    """The base kernel's matrix over all members, summed with their signs in bounded blocks."""

    base: Kernel
    parts: list[Members]

    def __post_init__(self) -> None:
        members = [part.samples for part in self.parts]
        corpus = Corpus(members[0], members[1] if len(members) > 1 else None)
        self.of_members = self.base._matrix(corpus, self.job)

    @cached_property
    def owners(self) -> Any:
        return sparse.block_diag([part.owners for part in self.parts], format="csr")

    def band(self, rows: Integers, width: int, lower: bool) -> Floats:
        of_rows, n_members = self.owners[rows], int(self.owners.indptr[width])
        of_columns = self.owners[:width, :n_members]
        owner = np.repeat(np.arange(len(rows)), np.diff(of_rows.indptr))
        values = np.zeros((len(rows), width))
        for block in steps(self.job, spans(len(owner), BAND_CELLS // (n_members + 1) + 16)):
            members = of_rows.indices[block].astype(np.int64)
            by_column = (of_columns @ self.of_members.block(members, n_members).T).T
            places = owner[block], np.arange(len(members))
            signs = sparse.csr_array((of_rows.data[block], places), (len(rows), len(members)))
            values += signs @ by_column
        return values

    def diagonal(self) -> Floats:
        values = [np.empty(0)]
        for part in self.parts:
            starts, first = part.owners.indptr, 0
            while first < len(starts) - 1:
                reach = int(np.searchsorted(starts, starts[first] + _MEMBERS_PER_SELF_BLOCK))
                last = min(max(first + 1, reach - 1), len(starts) - 1)
                members = slice(int(starts[first]), int(starts[last]))
                block = Members(part.samples.take(members), part.owners[first:last, members])
                values.append(self._self_values(block))
                first = last
        return np.concatenate(values)

    def paired(self) -> Floats:
        """Each member of a row with each member of its column, a bounded number at a time."""
        columns, rows = self.parts
        heights, widths = np.diff(rows.owners.indptr), np.diff(columns.owners.indptr)
        starts = np.append(0, (heights.astype(np.int64) * widths).cumsum())
        values = np.zeros(len(heights))
        for block in steps(self.job, spans(int(starts[-1]), _MEMBER_PAIRS_PER_BLOCK)):
            cells = np.arange(block.start, block.stop)
            owners = np.searchsorted(starts, cells, "right") - 1
            i, j = np.divmod(cells - starts[owners], widths[owners])
            i, j = i + rows.owners.indptr[owners], j + columns.owners.indptr[owners]
            each = self.base._paired(rows.samples.take(i), columns.samples.take(j), self.job)
            signed = each * rows.owners.data[i] * columns.owners.data[j]
            values += np.bincount(owners, signed, len(values))
        return values

    def _self_values(self, members: Members) -> Any:
        n = members.owners.shape[0]
        matrix = SummedMatrix(self.corpus, self.job, self.base, [members])
        with muted(self.job):
            values = matrix.band(np.arange(n), n, lower=False).diagonal()
        # The difference of two equal members must be no features, not a rounding error.
        scale = abs(members.owners) @ np.abs(matrix.of_members.diagonal())
        return np.where(np.abs(values) < _ROUNDING * scale, 0, values)


class _MemberKernel(Kernel):
    base: Kernel

    @property
    def _is_inner_product(self) -> bool:
        return self.base._is_inner_product

    def _summed(self, corpus: Corpus, job: Job, signs: tuple[int, ...] | None) -> Matrix:
        return SummedMatrix(corpus, job, self.base, [Members.of(p, signs) for p in corpus.parts])


@public
class SetKernel(_MemberKernel):
    """Σ base(a, b) over the members a of x and b of z, such as the trees of two paragraphs.

    Parameters
    ----------
    base : Kernel
        The kernel that compares two members. A sample is a list, tuple, set or array of them.
    normalize : bool
        Divide by sqrt(k(x, x) · k(z, z)). A sample with no features is then 0 with everything.

    Examples
    --------
    >>> from strkern import SetKernel, SubsetTreeKernel
    >>> SetKernel(SubsetTreeKernel(), normalize=False)([["(A a)", "(B b)"], ["(A a)"]]).tolist()
    [[2.0, 1.0], [1.0, 1.0]]
    """

    def __init__(self, base: Kernel, *, normalize: bool = True) -> None:
        self.base = base
        self.normalize = normalize

    def _check_parameters(self) -> None:
        check_kernel("base", self.base)
        check_flag("normalize", self.normalize)

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        raw = self._summed(corpus, job, None)
        return NormalizedMatrix(corpus, job, raw) if self.normalize else raw


@public
class PairKernel(_MemberKernel):
    """k(a, a′) + k(b, b′) ± (k(a, b′) + k(b, a′)) for the samples (a, b) and (a′, b′).

    Parameters
    ----------
    base : Kernel
        The kernel k, which compares a member of one pair with a member of the other.
    mode : {"unordered", "preference"}
        Plus, where the order in a pair means nothing, as for paraphrases; or minus, where the first
        is to be ranked against the second. For ordered pairs use ``k.on(0) + k.on(1)``.

    Examples
    --------
    >>> from strkern import PairKernel, SpectrumKernel
    >>> PairKernel(SpectrumKernel(1), mode="preference").pair(("a", "b"), ("b", "a"))
    -2.0
    """

    def __init__(self, base: Kernel, *, mode: str = "unordered") -> None:
        self.base = base
        self.mode = mode

    def _check_parameters(self) -> None:
        check_kernel("base", self.base)
        check_choice("mode", self.mode, ("unordered", "preference"))

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        return self._summed(corpus, job, (1, 1 if self.mode == "unordered" else -1))
