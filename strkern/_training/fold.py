"""The last stage: the coefficients are folded into primal weights, w = Σᵢ αᵢ φ(xᵢ)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.features.frequencies import SharedRows
from .._core.features.space import as_sparse
from .._core.features.statistics import inverse_frequencies
from .._core.runtime import Floats, Integers, Job
from .._core.samples import Samples
from .._model.term import Term
from .explicit import ExplicitTerms, Ngrams
from .frequencies import count_frequencies
from .lane_table import LaneTable, join_groups
from .weighting import FeatureWeights, lane_count, output_groups

# An output's weights are whole numbers up to this size. A large classifier needs fewer digits.
_FINE_LEVELS = 2**20
_COARSE_LEVELS = 2**12
_MANY_WEIGHTS = 1_000_000


def n_levels(n_weights: int, is_classifier: bool) -> int:
    return _COARSE_LEVELS if is_classifier and n_weights > _MANY_WEIGHTS else _FINE_LEVELS


def sorted_trie(
    levels: list[Integers], prefixes: Integers, symbols: Integers, tokens: list[Any]
) -> tuple[Integers, dict[str, Any]]:
    """Return the n-grams of these lengths in a `Term`'s order, and the fields that spell them.

    In sorted order, the vocabulary and the nodes say nothing of the order of the samples.
    """
    used = np.flatnonzero(np.bincount(symbols[np.concatenate(levels)], minlength=1)).tolist()
    used.sort(key=list(map(str, tokens)).__getitem__)
    ranks = np.zeros(len(tokens), np.int32)
    ranks[used] = np.arange(len(used))
    # The prefix of a single token is -1, and so finds the root at this array's end.
    nodes = np.zeros(len(prefixes) + 1, np.int32)
    ordered = np.empty(0, np.int64)
    for level in levels:
        keys = nodes[prefixes[level]] * np.int64(len(used)) + ranks[symbols[level]]
        level = level[np.argsort(keys)]
        nodes[level] = 1 + len(ordered) + np.arange(len(level))
        ordered = np.concatenate([ordered, level])
    return ordered, {
        "vocabulary": [tokens[symbol] for symbol in used],
        "parents": np.insert(nodes[prefixes[ordered]], 0, 0),
        "symbols": np.insert(ranks[symbols[ordered]], 0, 0),
    }


@dataclass(eq=False)
class Folding:
    """Explicit terms on their support, with their `weights` if there is a weighting."""

    terms: ExplicitTerms
    weights: FeatureWeights | None
    min_df: int
    job: Job

    def __post_init__(self) -> None:
        self._ngrams = [(t, ngrams) for t, ngrams in enumerate(self.terms.ngrams) if ngrams]
        statistics = self.terms.statistics
        # The features that are not shared come last.
        self._frequencies = {
            t: np.pad(shared, (0, len(statistics[t].numbers) - len(shared)), constant_values=1)
            for t, shared in count_frequencies(self.terms, self.job).items()
        }

    def _scales(self, t: int) -> Floats:
        """Return each sample's inverse norm in a term, if it is normalised."""
        ngrams = self.terms.ngrams[t]
        values = self.terms.statistics[t].self_values
        if self.weights is not None:
            values = self.weights.norms[t].astype(float)
        if not (ngrams and ngrams.normalize):
            return np.ones(len(values))
        return np.asarray(1 / np.sqrt(np.where(values > 0, values, np.inf)))

    def fold(self, coef: Floats, is_classifier: bool) -> dict[int, Term]:
        """Return a term for each summand that has n-grams, by its position."""
        found = self._ngrams
        tries = self.job.map(lambda i, _: self._trie(*found[i]), len(found))
        return {
            ngrams.position: self._term(t, ngrams, *trie, coef, is_classifier)
            for (t, ngrams), trie in zip(found, tries, strict=True)
        }

    def _trie(self, t: int, ngrams: Ngrams) -> tuple[dict[str, Any], Integers]:
        """Return the fields of a `Term` that describe its nodes, and each node's feature or -1."""
        numbers = self.terms.statistics[t].numbers
        prefixes, symbols, lengths = ngrams.spellings()
        is_kept = (self._frequencies[t] >= self.min_df)[numbers]
        kept = np.flatnonzero(is_kept)
        kept_lengths = lengths[kept]
        # A kept n-gram's prefixes are nodes too, though they may have no weights.
        levels = [kept[:0]]
        for length in range(len(ngrams.weights_by_length), 0, -1):
            level = kept[kept_lengths == length]
            if not ngrams.weights_by_length[length - 1] > 0:
                is_kept[level] = False
                level = level[:0]
            parents = prefixes[levels[-1]]
            levels.append(np.concatenate([level, np.unique(parents[~is_kept[parents]])]))

        ordered, fields = sorted_trie(levels[:0:-1], prefixes, symbols, ngrams.tokens)
        features = numbers[ordered]
        unknown_weights = ngrams.weights_by_length
        norm_weights = self.terms.statistics[t].counts.weights[features]
        if self.weights is not None:
            idf = inverse_frequencies(len(self.terms.samples))[0]
            unknown_weights = unknown_weights * idf * self.weights.unknown_factor
            norm_weights *= self.weights.mean_factors(t, features)
        norm_weights = np.where(
            is_kept[ordered], norm_weights, unknown_weights[lengths[ordered] - 1]
        )
        fields["norm_weights"] = np.insert(norm_weights.astype(np.float32), 0, 0)
        fields["frequencies"] = np.insert(self._frequencies[t][features].astype(np.int32), 0, 0)
        fields["unknown_weights"] = unknown_weights.tolist()
        return fields, np.insert(np.where(is_kept[ordered], features, -1), 0, -1)

    def _term(
        self,
        t: int,
        ngrams: Ngrams,
        trie: dict[str, Any],
        features: Integers,
        coef: Floats,
        is_classifier: bool,
    ) -> Term:
        statistics = self.terms.statistics[t]
        rows, weights, _ = statistics.counts
        view = statistics.shared if self.min_df > 1 else SharedRows.of_all(rows, len(weights))
        n_outputs = len(coef)
        groups = output_groups(n_outputs)
        levels = n_levels(n_outputs * len(features), is_classifier)
        scales = self._scales(t)

        def fold_group(group: int, job: Job) -> tuple[Any, Floats]:
            outputs = groups[group]
            n_used = outputs.stop - outputs.start
            steps = coef[outputs].T * scales[:, None]
            units = np.maximum(np.abs(steps).max(axis=0), 1e-300)
            multipliers = self.weights.multipliers[t] if is_classifier and self.weights else None
            table = LaneTable(view, weights, lane_count(n_outputs), multipliers, outputs.start, job)
            if multipliers is None:
                # A regressor's coefficients can be large, and cancel to less than float32 resolves.
                sums = as_sparse(rows, len(weights)).T @ (steps / units) * weights[:, None]
                peaks = np.maximum(np.abs(sums).max(axis=0, initial=0), 1e-300)
                np.asarray(table.cells)[:-1, 0, :n_used] = sums[: view.n_features] / peaks
                units *= peaks
            else:
                padding = (0, 0), (0, lane_count(n_outputs) - n_used)
                table.add(np.pad(steps / units, padding).astype(np.float32, order="C"), job)
            block, sizes = table.whole_weights(features, levels)
            return block, units * sizes[:n_used]

        blocks, units = zip(*self.job.map(fold_group, len(groups)), strict=True)
        values, outputs, starts = join_groups(list(blocks), self.job)
        # Both the support's scales and a new sample's have the factor.
        with np.errstate(over="ignore"):
            output_scales = np.concatenate(units) * ngrams.factor * ngrams.factor
        if not (output_scales < 1e250).all():
            raise OverflowError(
                "The weights pass float64. Use normalize=True, or rescale the counts"
            )
        is_damped = self.weights is not None and ngrams.counting == "count"
        return Term(
            ngrams.reader,
            "log" if is_damped else ngrams.counting,
            ngrams.normalize,
            counts_unknown=True,
            scales=output_scales.tolist(),
            starts=starts,
            outputs=outputs,
            values=values,
            **trie,
        )

    def kernel_row(self, terms: list[Term], sample: Samples, output: int, job: Job) -> Floats:
        """Return one sample's values with the support, under the kernel that `fold` gave."""
        row = np.zeros(len(self.terms.samples))
        for term, (t, ngrams) in zip(terms, self._ngrams, strict=True):
            rows, weights, _ = self.terms.statistics[t].counts
            found = self.terms.features.terms[t].find(sample, job).rows
            features = found.features
            if self.weights is None:
                numbers = self.terms.statistics[t].numbers
                features = np.append(numbers, [len(numbers)]).take(features, mode="clip")
            values = (
                np.bincount(features, found.all_values(), len(weights))[: len(weights)] * weights
            )
            values *= self._frequencies[t] >= self.min_df
            if self.weights is not None:
                multipliers = self.weights.multipliers[t]
                values *= multipliers.to_array(
                    len(weights), min(output, multipliers.n_outputs - 1), 1
                )[:, 0]
            [scale] = term.table.find(term.read(sample, {}), job)[2] * ngrams.factor * ngrams.factor
            row += rows.weighted_sums(values, values, job=job) * self._scales(t) * scale
        return row
