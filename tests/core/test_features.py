"""`Features` must be the kernel that they came from, for its own samples and for new ones."""

from itertools import product

import numpy as np
import pytest
from all_kernels import AMOUNTS, CASES, GRAPHS, ROWS, TEXTS, TREES

import strkern as sk
from strkern._core import counted
from strkern._core.counted import FeatureExpansion
from strkern._core.features.space import as_sparse, with_values
from strkern._core.runtime.job import Job
from strkern._core.samples.containers import Samples
from strkern._strings.expansion import SubstringExpansion

COUNTINGS = ["count", "presence", "intersection"]
# A support and new samples. Each has an empty sample, and the new ones have unseen symbols.
STRINGS = (
    [*TEXTS[:8], "abababababababab", "aaaaaaaaaaaa", "cababababad", TEXTS[1]],
    ["", "xyz", "abababxab", "a" * 15, "aaa", TEXTS[1], TEXTS[2][2:-2], *TEXTS[8:11]],
)
BAGS = AMOUNTS[:12], [{}, {"x": 2.5}, {"a": 0.25, "x": 1, "b": 0}, *AMOUNTS[10:]]
FORESTS = TREES[:12], ["(leaf)", "(X (Y z))", "(X (N a) (N a))", *TREES[10:]]
NETWORKS = GRAPHS[:12], [GRAPHS[0], sk.Graph("XAC", [(0, 1), (1, 2)], "pq"), *GRAPHS[10:15]]
TABLES = ROWS[:12], [ROWS[0], {"text": "xyz", "tree": "(X (Y z))"}, *ROWS[10:15]]


def substring_cases():
    shapes = [(1, 3, 1), (2, 8, 0.5), (1, None, 1), (1, None, 0.7), (3, None, 0.5), (2, 10, 0.9)]
    for (shortest, longest, decay), counting, normalize in product(
        shapes, COUNTINGS, [False, True]
    ):
        options = {"decay": decay, "counting": counting, "normalize": normalize}
        yield sk.SubstringKernel(min_length=shortest, max_length=longest, **options), *STRINGS
    yield sk.SpectrumKernel(2), *STRINGS


def other_cases():
    for normalize in False, True:
        for counting in COUNTINGS:
            yield sk.BagKernel(counting=counting, normalize=normalize), *BAGS
            yield sk.BagKernel(counting=counting, analyzer="char", normalize=normalize), *STRINGS
        yield sk.SubtreeKernel(normalize=normalize), *FORESTS
        for family in sk.WeisfeilerLehmanKernel, sk.OptimalAssignmentKernel, sk.ShortestPathKernel:
            yield family(normalize=normalize), *NETWORKS
    yield sk.CategoryKernel(), ["a", None, "b", "a"], ["b", "unseen", None, "unseen"]
    yield sk.NumberKernel([0, 2, 3, 9]), [0.5, None, 2, -1, 2.5], [8, None, 1, 99]
    raw = sk.SubstringKernel(decay=0.6, normalize=False)
    minima = sk.SubstringKernel(max_length=2, counting="intersection")
    nested = sk.NormalizedKernel(3 * sk.NormalizedKernel(raw + 2 * minima) + raw)
    for kernel in raw + minima, 0.3 * raw, sk.NormalizedKernel(raw), nested, 2 * nested + minima:
        yield kernel, *STRINGS
    both = nested.on("text") + 0.5 * sk.SubtreeKernel().on("tree")
    yield both, *TABLES
    yield sk.NormalizedKernel(both).on(1), *([(0, row) for row in rows] for rows in TABLES)


SUBSTRINGS = list(substring_cases())
ALL = [*SUBSTRINGS, *other_cases()]


def over(cases):
    names = [f"{i}-{type(kernel).__name__}" for i, (kernel, _, _) in enumerate(cases)]
    return pytest.mark.parametrize(("kernel", "X", "Z"), cases, ids=names)


@pytest.fixture
def job():
    return Job(1, False)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-9, equal_nan=False)


def multiply_out(features, found):
    """Σ over terms of S Φ W Φᵀ S in dense arrays, with the support along the columns."""
    total, parts = 0, (features.terms, found, features.scales(found), features.scales())
    for term, counts, left, right in zip(*parts, strict=True):
        n, width = term.n_features, term.n_features + len(counts.weights)
        known = as_sparse(term.counts.rows, n).toarray()
        new, portions = as_sparse(counts.rows, width).toarray()[:, None, :n], 1
        if counts.portions is not None:
            rows = with_values(counts.rows, counts.portions)
            portions = as_sparse(rows, width).toarray()[:, None, :n]
        shared = np.minimum(new, known) if term.space.takes_minimum else new * known
        total = total + left[:, None] * ((shared * portions) @ term.counts.weights) * right
    return total


def fold(kernel, X, n_outputs, job):
    support, coef = Samples.of(X), np.random.default_rng(0).normal(size=(n_outputs, len(X)))
    return FeatureExpansion(kernel, support, coef, kernel._features(support, job), job)


def test_every_kernel_with_features_is_here():
    expected = {type(kernel) for kernel, _ in CASES.values() if kernel._has_features}
    # Its terms are the members of a pair, which its own tests take through the vectorizer.
    assert {type(kernel) for kernel, _, _ in ALL} >= expected - {sk.DifferenceKernel}
    assert all(kernel._has_features for kernel, _, _ in ALL)


def test_one_part_without_features_leaves_none():
    assert not sk.NormalizedKernel(sk.SpectrumKernel(2) + 2 * sk.SubsequenceKernel())._has_features
    assert not CASES["bag-smoothed"][0]._has_features


@over(ALL)
def test_features_give_the_matrix(kernel, X, Z, job):
    features = kernel._features(Samples.of(X), job)
    assert_close(multiply_out(features, [term.counts for term in features.terms]), kernel(X))
    for new in Z, X, Z[:1], Z[1:2]:
        assert_close(multiply_out(features, features.find(Samples.of(new), job)), kernel(new, X))


# With one output, a table writes out every feature's sums. With 40, most keep posting lists.
@pytest.mark.parametrize("n_outputs", [1, 40])
@over(ALL)
def test_folded_features_give_the_scores(kernel, X, Z, n_outputs, job):
    expansion = fold(kernel, X, n_outputs, job)
    expected = kernel([*Z, *X], X) @ expansion.coef.T
    assert_close(expansion.quick_scores(Samples.of([*Z, *X]), job), expected)


@pytest.mark.parametrize("n_outputs", [1, 40])
@over([case for case in ALL if case[0]._is_readable])
def test_shares_add_up_to_the_score(kernel, X, Z, n_outputs, job):
    expansion, signs = fold(kernel, X, n_outputs, job), np.resize([1.0, -1.0, 0.0], n_outputs)
    for z, score in zip(Z, kernel(Z, X) @ (signs @ expansion.coef), strict=True):
        found = expansion.evidence(Samples.one(z), signs, 10, job)
        assert_close(sum(each.shares.sum() for each in found), score)


@pytest.mark.parametrize("n_outputs", [1, 40])
@over([case for case in SUBSTRINGS if case[0].counting != "intersection"])
def test_shares_equal_those_of_the_automaton(kernel, X, Z, n_outputs, job):
    expansion, signs = fold(kernel, X, n_outputs, job), np.resize([1.0, -1.0, 0.0], n_outputs)
    index = kernel._substrings.index(kernel._substrings.encode(expansion.support), job)
    automaton = SubstringExpansion(kernel, expansion.support, expansion.coef, index, job)
    for z in Z:
        [ours], [theirs] = (
            e.evidence(Samples.one(z), signs, 10, job) for e in (expansion, automaton)
        )
        assert ours.positions == theirs.positions
        assert_close(ours.shares, theirs.shares)


@pytest.mark.parametrize("n_outputs", [1, 40])
def test_a_portion_scales_the_minimum(n_outputs, job):
    # "aaaa" shares its state with "baaaa", and occurs more often in the new sample.
    kernel = sk.SubstringKernel(counting="intersection", normalize=False)
    expansion = fold(kernel, ["aaabaaaa"], n_outputs, job)
    assert_close(
        expansion.quick_scores(Samples.of(["aaaaa"]), job), (5 + 4 + 3 + 1) * expansion.coef.T
    )


def test_blocks_shrink_until_their_features_fit(job, monkeypatch):
    kernel = sk.SubstringKernel()
    X, Z = STRINGS
    expansion = fold(kernel, X, 2, job)
    space = expansion.features.terms[0].space
    find = space.find
    sizes = []

    def find_at_most_two(samples, job):
        sizes.append(len(samples))
        if len(samples) > 2:
            raise MemoryError
        return find(samples, job)

    monkeypatch.setattr(counted, "_SAMPLES_PER_BLOCK", 7)
    monkeypatch.setattr(space, "find", find_at_most_two)
    assert_close(expansion.quick_scores(Samples.of(Z), job), kernel(Z, X) @ expansion.coef.T)
    assert max(sizes) == 7


@pytest.mark.parametrize("cells_per_entry", [0, 1000])
def test_top_features_have_their_summed_counts(cells_per_entry, job, monkeypatch):
    monkeypatch.setattr(counted, "_CELLS_PER_ENTRY", cells_per_entry)
    X, signs = BAGS[0], np.resize([1.0, -1.0, 0.0], 40)
    expansion = fold(sk.BagKernel(normalize=False), X, 40, job)
    weights = {a: signs @ expansion.coef @ [x.get(a, 0) for x in X] for a in set().union(*X)}
    for sign in 1, -1:
        [found] = expansion.top_features(sign * signs, 99, job)
        expected = {item: sign * w for item, w in weights.items() if sign * w > 0}
        assert dict(found.features) == pytest.approx(expected)
