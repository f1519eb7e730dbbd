"""The stages in turn, with as many weights as the file has room for."""

import math
from dataclasses import replace
from numbers import Real

import numpy as np

from ..._compact.file_format import Contents, encode
from ..._compact.model import CompactModel
from ..._core.outputs import Classes, Numbers
from ..._core.runtime.job import Job
from ..._core.runtime.progress import part_of
from ..._core.runtime.types import Floats
from .ngrams import Ngrams
from .primal import find_candidates
from .refit import FullModel, refit
from .tries import Trie

# No weight takes fewer bytes than this, with its share of the trie.
_LEAST_BYTES_PER_WEIGHT = 1.0
_MAX_WEIGHTS = 4_000_000
# The refitted weights may compress less well, so this share of the file is filled before.
_FIRST_FILL = 0.98
_CLOSE_ENOUGH = 0.97
_MAX_TRIALS = 12


def build_compact_model(
    ngrams: list[Ngrams],
    model: FullModel,
    outputs: Classes | Numbers,
    max_bytes: int,
    min_df: int,
    job: Job,
) -> CompactModel:
    if isinstance(outputs, Classes) and not all(
        isinstance(c, str | Real) for c in outputs.labels.tolist()
    ):
        raise TypeError("compact needs classes that are strings or numbers. Fit with such labels")
    ngrams, model, units, means = _standardize(ngrams, model)

    def file_of(tries: list[Trie], intercepts: Floats) -> bytes:
        terms = job.map(lambda t, _: tries[t].to_term(units), len(tries))
        return encode(Contents(outputs, intercepts * units + means, terms))

    def cut_to(
        n_bytes: float, tries: list[Trie], intercepts: Floats, guess: int
    ) -> tuple[list[Trie], bytes]:
        """Return about the most weights whose file is no longer than this, and that file."""
        ranked = np.sort(np.concatenate([[0], *(trie.candidates.importances for trie in tries)]))
        best = [trie.cut(np.inf) for trie in tries]
        smallest = data = file_of(best, intercepts)
        n_fitting, n_too_many, n = 0, len(ranked), min(guess, len(ranked) - 1)
        for _ in range(_MAX_TRIALS if len(smallest) < n_bytes else 0):
            trial = [trie.cut(ranked[-n - 1]) for trie in tries]
            size = len(own := file_of(trial, intercepts))
            if size <= n_bytes:
                best, data, n_fitting = trial, own, n
            else:
                n_too_many = n
            # Each further weight takes fewer bytes, so a step must be more than in proportion.
            ratio = 0.99 * (n_bytes - len(smallest)) / max(size - len(smallest), 1)
            n = min(max(int(n * ratio**1.2), n_fitting), n_too_many - 1)
            if n == n_fitting or len(data) > _CLOSE_ENOUGH * n_bytes:
                break
        return best, data

    n_wanted = min(int(max_bytes / _LEAST_BYTES_PER_WEIGHT), _MAX_WEIGHTS)
    with part_of(job, 0.4):
        found = [find_candidates(own, model.coef, min_df, n_wanted, job) for own in ngrams]
    tries = job.map(lambda t, _: Trie.of(ngrams[t], *found[t]), len(ngrams))
    tries, _ = cut_to(_FIRST_FILL * max_bytes, tries, model.intercepts, max_bytes * 2 // 5)
    with part_of(job, 0.6):
        tries, intercepts = refit(tries, model, job)
    _, data = cut_to(max_bytes, tries, intercepts, n_wanted * len(tries))
    if len(data) > max_bytes:
        raise ValueError(
            f"max_bytes={max_bytes:,} is too small: the classes and settings alone take "
            f"{len(data):,} bytes"
        )
    return CompactModel._from_bytes(data, "The compact model")


def _standardize(
    ngrams: list[Ngrams], model: FullModel
) -> tuple[list[Ngrams], FullModel, Floats, Floats]:
    """Return both in units that suit float32, and each output's unit and origin."""
    self_value = (
        sum(
            float((own.statistics.self_values * own.scales[:, 0].astype(float) ** 2).mean())
            for own in ngrams
        )
        or 1.0
    )
    root = math.sqrt(self_value)
    ngrams = [replace(own, scales=own.scales / root, factor=own.factor / root) for own in ngrams]
    units = np.ones(len(model.coef))
    means: Floats = np.zeros(len(model.coef))
    if not model.is_classifier:
        means = model.intercepts
        units = np.abs(model.scores - means[:, None]).sum(axis=1) / max(model.scores.shape[1], 1)
        units[units == 0] = 1
    standard = model._replace(
        coef=model.coef * self_value / units[:, None],
        scores=(model.scores - means[:, None]) / units[:, None],
        intercepts=(model.intercepts - means) / units,
    )
    return ngrams, standard, units, means
