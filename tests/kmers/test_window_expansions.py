"""Scores, shares and top features of the kernels over windows, against brute force."""

import json
from functools import cache, partial
from itertools import product
from math import comb
from pathlib import Path

import numpy as np
import pytest
import twins
from support import random_texts, without_fallbacks

from strkern import GappedKmerKernel, GkmKernel, KernelSVC, MismatchKernel
from strkern._kmers import expansion
from strkern._kmers.definition import Hamming

LINES = Path(__file__).with_name("gkmexplain.jsonl").read_text("utf-8").splitlines()


@pytest.fixture(params=["windows", "table and pairs", "tables", "tables not kept"])
def way(request, monkeypatch):
    """One way to score and explain. It gives the class that must then serve."""
    has_table = request.param != "windows"
    monkeypatch.setattr(expansion.TableExpansion, "is_applicable", lambda *_: has_table)
    is_by_tables = request.param.startswith("tables")
    monkeypatch.setattr(Hamming, "product_cost", lambda *_: 0 if is_by_tables else 1e15)
    if is_by_tables:
        monkeypatch.setattr(expansion.WindowExpansion, "_shares", None)
    if request.param == "tables not kept":
        monkeypatch.setattr(expansion, "_MAX_KEPT_BYTES", 0)
    with without_fallbacks():
        yield expansion.TableExpansion if has_table else expansion.WindowExpansion


def plain_pairs(x, z, length, weight):
    for i, j in product(range(len(x) - length + 1), range(len(z) - length + 1)):
        u, v = x[i : i + length], z[j : j + length]
        agreeing = [j + n for n in range(length) if u[n] == v[n]]
        if "N" not in [*u, *v]:
            yield weight(length - len(agreeing)), agreeing or range(j, j + length)


def assert_explains(kernel, pairs, length, X, Z, canonical=lambda window: window):
    model = KernelSVC(kernel).fit(X, np.arange(len(X)) % 3)
    support = [X[i] for i in model.support_]
    norm = cache(lambda x: float(sum(w for w, _ in pairs(x, x))) ** 0.5 if kernel.normalize else 1)

    def shares(z):
        found = np.zeros((len(support), len(z)))
        for row, x in zip(found, support, strict=True):
            for worth, places in pairs(x, z):
                if worth:
                    row[list(places)] += float(worth) / len(places) / norm(x) / norm(z)
        return model.dual_coef_ @ found

    by_sample = list(map(shares, Z))
    scores = [found.sum(axis=1) + model.intercept_ for found in by_sample]
    np.testing.assert_allclose(model.decision_function(Z), scores, atol=1e-9)
    for z, found in zip(Z, by_sample, strict=True):
        parts = [share for *_, share in model.explain(z, 1).parts]
        np.testing.assert_allclose(parts, found[1], atol=1e-9)

    windows = {x[i : i + length] for x in support for i in range(len(x) - length + 1)}
    worths = {canonical(w): shares(w)[1].sum() for w in windows if "N" not in list(w)}
    ranking = [(canonical(w), s) for w, s in model.top_features(1, n=999) if s > 1e-9]
    assert len(dict(ranking)) == len(ranking) > 0
    assert dict(ranking) == pytest.approx({w: s for w, s in worths.items() if s > 1e-9})
    assert ranking == sorted(ranking, key=lambda entry: -entry[1])
    return type(model._indexes.expansion)


DNA = [*random_texts(4, 12, "ACGT"), "GATTACANGATC", "TGTAATCC"]
NEW = ["GATTNACAgattc", "ACG", "", "NNNNN", "ACGT"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"filter": "full", "center_weight": 9, "half_life": 2.0},
        {"filter": "none", "reverse_complement": False, "center_weight": 3, "half_life": 1.0},
    ],
)
@pytest.mark.parametrize("normalize", [False, True])
def test_gkm(way, options, normalize):
    def canonical(window):
        return min(window, twins.opposite(window)) if kernel.reverse_complement else window

    kernel = GkmKernel(4, 2, normalize=normalize, **options)
    pairs = partial(twins.gkm_pairs, length=4, gaps=2, **options)
    assert assert_explains(kernel, pairs, 4, DNA, NEW, canonical) is way


def test_gapped_kmers_count_both_strands_of_both(way):
    def pairs(x, z):
        return [(2 * w, places) for w, places in twins.gkm_pairs(x, z, 5, 2, 2, "none")]

    kernel = GappedKmerKernel(5, 2, alphabet="dna", reverse_complement=True, normalize=False)
    assert_explains(kernel, pairs, 5, DNA, NEW, lambda w: min(w, twins.opposite(w)))


@pytest.mark.parametrize("alphabet", ["abc", "ACGT"])
def test_windows_that_agree_nowhere(way, alphabet):
    @cache
    def weight(m):
        a, b = alphabet[:2]
        return twins.mismatch(a * 3, b * m + a * (3 - m), 3, 2, alphabet)

    z, *X = random_texts(7, 10, alphabet)
    pairs = partial(plain_pairs, length=3, weight=weight)
    assert assert_explains(MismatchKernel(3, 2, alphabet=alphabet), pairs, 3, X, [z, ""]) is way


@pytest.mark.parametrize(
    ("alphabet", "kind"),
    [("protein", str), (None, str), (None, str.encode), (None, lambda x: tuple(2 * a for a in x))],
    ids=["protein", "no alphabet", "bytes", "tokens"],
)
def test_without_a_table(alphabet, kind):
    X, Z = random_texts(6, 14, "AAACCD"), ["AYACAAWCDAAC", "AC", "WWWWWW"]
    pairs = partial(plain_pairs, length=5, weight=lambda m: comb(5 - m, 3))
    kernel = GappedKmerKernel(5, 2, alphabet=alphabet)
    served = assert_explains(kernel, pairs, 5, list(map(kind, X)), list(map(kind, Z)))
    assert served is expansion.WindowExpansion


@pytest.mark.parametrize("call", list(map(json.loads, LINES)))
def test_gkmexplain(way, call):
    coef, support = zip(*call["support"], strict=True)
    model = KernelSVC(GkmKernel(**call["params"]), C=1).fit(support, np.sign(coef))
    model.dual_coef_, model.intercept_ = np.array([coef]), np.array([call["intercept"]])
    why = model.explain(call["x"], 1)
    assert why.score == pytest.approx(call["score"], abs=2e-6)
    assert [share for *_, share in why.parts] == pytest.approx(call["parts"], abs=1e-6)
