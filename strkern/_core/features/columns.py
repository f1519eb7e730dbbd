"""A kernel's features as the columns of one sparse matrix, whose dot products are its values."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ..gram import check_finite
from ..runtime import Floats, Integers, Job, require_memory, spell
from ..samples import Samples
from .rows import export_rows
from .space import Counts
from .terms import Features


@dataclass(eq=False)
class Columns:
    features: Features
    indices: list[Integers]  # for each term, each feature's column or -1
    width: int
    is_canonical: bool  # the columns ascend from term to term, and rows are sorted as SciPy prefers

    @cached_property
    def _roots(self) -> list[Floats]:
        return [np.sqrt(term.counts.weights) for term in self.features.terms]

    def matrix(self, samples: Samples, found: list[Counts], job: Job) -> Any:
        """Return the rows of what was `found`. Features that the support lacks count in a norm."""
        scales = self.features.scales(found, job)
        for each in scales:
            check_finite(each, lambda i: f"{samples.name(i)} with itself")
        rows = [counts.powers(1) for counts in found]
        n_entries = sum(len(each.features) for each in rows)
        require_memory(12 * n_entries, "The features", "Pass fewer samples at a time.")
        sorts = [self.is_canonical or counts.portions is not None for counts in found]
        terms = list(zip(rows, self.indices, self._roots, scales, sorts, strict=True))
        data, indices, starts = export_rows(terms, len(samples), job)
        # Much of scikit-learn takes only 32-bit indices.
        starts = starts.astype(np.int32) if len(data) < 2**31 else starts
        matrix = sparse.csr_array((data, indices, starts), (len(samples), self.width))
        matrix.eliminate_zeros()
        matrix.has_canonical_format = self.is_canonical
        return matrix

    def names(self, job: Job) -> list[str]:
        names: dict[str, None] = {}
        repeats: Counter[str] = Counter()
        for term, indices in zip(self.features.terms, self.indices, strict=True):
            prefix = "".join(f"{spell(column)}: " for column in term.path)
            for feature in term.space.names(np.flatnonzero(indices >= 0), job):
                name = plain = prefix + feature
                while name in names:
                    repeats[plain] += 1
                    name = f"{plain} #{repeats[plain] + 1}"
                names[name] = None
        return list(names)
