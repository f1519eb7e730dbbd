"""A kernel's terms under their learned weights."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.features.space import Counts
from ..._core.kernel import Kernel
from ..._core.runtime.job import Job
from ..._core.runtime.progress import muted
from ..._core.runtime.types import Floats, Integers
from ..._core.samples.containers import Samples
from ..solvers.design import Design, SharedTerm
from .lanes import LANES, LaneTable
from .statistics import Recipe, TermCounts, TermWeights

_NOBODY = np.empty(0, int)


class Weighable:
    """A kernel's features, padded, as products and with damped counts; and how often each occurs.

    `members` says for each output which samples are in its class. Without classes, one row that is
    empty serves every output.
    """

    def __init__(self, kernel: Kernel, samples: Samples, members: Any, job: Job) -> None:
        self.features, self.members = (
            kernel._features(samples, job, padded=True).as_products(),
            members,
        )

        def count(t: int, _: Job) -> TermCounts:
            self.features.terms[t].counts.rows.damp()
            with np.errstate(all="ignore"):
                return TermCounts(self.features.terms[t].counts, members)

        with muted(job):
            self.terms = job.map(count, len(self.features.terms))


class Group(NamedTuple):
    """A few outputs, laid out for the solvers. The arrays have a column for each lane."""

    tables: list[LaneTable]
    scales: list[Floats]
    unshared: Floats
    diagonal: Floats
    in_class: NDArray[np.bool_]


class Weighting:
    """The weights that all the samples give, but those `held_out`."""

    def __init__(
        self, weighable: Weighable, recipe: Recipe, job: Job, held_out: Integers = _NOBODY
    ) -> None:
        self.features, self.members, counts = weighable.features, weighable.members, weighable.terms
        self.held_out, (n_outputs, n) = held_out, self.members.shape
        self.terms = job.map(
            lambda t, _: TermWeights(counts[t], self.members, held_out, recipe), len(counts)
        )
        self.width = 1 if n_outputs == 1 else LANES
        self.n_groups = (n_outputs + self.width - 1) // self.width
        self._scales = np.zeros((len(counts), self.n_groups, n, self.width), np.float32)
        self._is_scaled = np.zeros(self.n_groups, bool)

    def outputs(self, number: int) -> Integers:
        """Those of a group's lanes. The lanes beyond the last output repeat it."""
        last = int(self.members.shape[0]) - 1
        return np.minimum(np.arange(self.width) + number * self.width, last)

    def group(self, number: int, job: Job) -> Group:
        outputs = self.outputs(number)
        tables = [term.lane_table(outputs) for term in self.terms]
        in_class, lone = self.members[outputs].T.toarray(order="C"), []
        for term in self.terms:
            multipliers = np.where(in_class, term.lone[outputs], term.by_rank[1, outputs])
            multipliers[self.held_out] = term.by_rank[0, outputs]
            lone.append(multipliers * term.counts.lone_values[:, None].astype(np.float32))
        with np.errstate(all="ignore"):
            values = [table.self_values(job) + own for table, own in zip(tables, lone, strict=True)]
            scales = self.features.scale_rule(values)
            unshared, diagonal = (
                sum(v * s * s for v, s in zip(each, scales, strict=True)) for each in (lone, values)
            )
        if not np.isfinite(diagonal).all():
            raise OverflowError(
                "The weighted features pass float32. Rescale the counts, or use weighting=None"
            )
        self._scales[:, number], self._is_scaled[number] = scales, True
        return Group(tables, scales, np.asarray(unshared), np.asarray(diagonal), in_class)

    def scales(self, job: Job) -> list[Floats]:
        """Each term's, for each training sample and output."""
        missing = np.flatnonzero(~self._is_scaled).tolist()
        job.map(lambda k, job: self.group(missing[k], job).diagonal.size, len(missing))
        return [np.hstack(each)[:, : self.members.shape[0]] for each in self._scales]

    def design(self, group: Group, lane: int) -> Design:
        terms = [
            SharedTerm(
                term.counts.sharing.rows,
                table.cells[:, 1, lane].astype(float),
                scales[:, lane].astype(float),
            )
            for term, table, scales in zip(self.terms, group.tables, group.scales, strict=True)
        ]
        return Design(
            terms, group.unshared[:, lane].astype(float), group.diagonal[:, lane].astype(float)
        )

    def find(self, samples: Samples, job: Job) -> tuple[list[Counts], list[Floats]]:
        """New samples' features in each term, and their scales with a column for each output."""
        found, values = self.features.find(samples, job), []
        for term, counts in zip(self.terms, found, strict=True):
            counts.rows.damp()
            weights, later = term.counts.weights, counts.weights * term.counts.unseen_idf
            values.append(term.multipliers.weighted_sums(counts.powers(2), weights, later, job))
        return found, self.features.scale_rule(values)
