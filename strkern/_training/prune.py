"""A compact model's terms: as many of the most useful weights as its file has room for."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._core.runtime import Floats
from .._model.term import Term

# A weight moves the scores by its size times the root of its feature's frequency. A refit makes up
# for a frequent feature better than for a rare one, so the power is less than that.
_FREQUENCY_POWER = 0.25
_MAX_VALUE = 127
_CLOSE_ENOUGH = 0.97
_MAX_TRIALS = 12


def weight_sizes(terms: list[Term], power: float, units: Floats) -> list[Floats]:
    """Return each weight's size in its output's unit, times a power of its feature's frequency."""
    n_samples = max((term.frequencies.max() for term in terms), default=1)
    sizes = []
    for term in terms:
        squared_norm = (term.frequencies * term.norm_weights).sum() / max(n_samples, 1)
        scales = np.array(term.scales) / units / (np.sqrt(squared_norm) + 1e-30) ** term.normalize
        by_node = np.repeat(term.frequencies.astype(np.float32) ** power, np.diff(term.starts))
        sizes.append(np.abs(term.values) * scales[term.outputs] * by_node)
    return sizes


def prune(
    terms: list[Term], units: Floats, max_bytes: float, size_of: Callable[[list[Term]], int]
) -> list[Term]:
    """Return about the most weights that fit. If none do, the result is still too large."""
    importances = weight_sizes(terms, _FREQUENCY_POWER, units)
    ranked = np.sort(np.concatenate([[0], *importances]))

    def best(n: int) -> list[Term]:
        bar = ranked[-n - 1]
        return [term.pruned(each > bar) for term, each in zip(terms, importances, strict=True)]

    fitting = best(0)
    least_size = size_of(fitting)
    n_fitting = 0
    n_too_many = len(ranked)
    n = min(int(max_bytes * 0.4), n_too_many - 1)
    for _ in range(_MAX_TRIALS if least_size < max_bytes else 0):
        size = size_of(trial := best(n))
        if size > max_bytes:
            n_too_many = n
        else:
            fitting = trial
            n_fitting = n
        # Each further weight takes fewer bytes, so a step must be more than in proportion.
        ratio = 0.99 * (max_bytes - least_size) / max(size - least_size, 1)
        n = min(max(int(n * ratio**1.2), n_fitting), n_too_many - 1)
        if n == n_fitting or _CLOSE_ENOUGH * max_bytes < size <= max_bytes:
            break
    return fitting


def with_rounded_norms(term: Term) -> Term:
    """Return the term with two levels of norm weight to an octave, which is a byte or less."""
    bits = term.norm_weights.view(np.uint32) + np.uint32(1 << 21) & np.uint32(0xFFC00000)
    return replace(term, norm_weights=bits.view(np.float32))


def rounded(term: Term) -> Term:
    """Return the term as a compact file has it: with weights of 8 bits, and no frequencies."""
    peaks = np.ones(len(term.scales), np.int32)
    np.maximum.at(peaks, term.outputs, np.abs(term.values))
    steps = peaks / _MAX_VALUE
    return replace(
        term,
        scales=[float(f"{scale:.4g}") for scale in (steps * term.scales).tolist()],
        unknown_weights=[float(f"{weight:.4g}") for weight in term.unknown_weights],
        frequencies=np.zeros_like(term.frequencies),
        values=np.rint(term.values / steps[term.outputs]).astype(np.int32),
    )
