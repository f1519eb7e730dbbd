from functools import cache, partial
from itertools import product
from math import comb

import numpy as np
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC
from support import assert_matches, corpora, forced, random_texts

from strkern import GappedKmerKernel, GkmKernel, MismatchKernel, WeightedDegreeKernel
from strkern._kmers import engines as kmer_engines

dna = corpora(st.text("AAACCGTN", max_size=14))
general_engines = pytest.mark.parametrize("engine", ["windows", "bits", "masks", "table"])


@pytest.mark.parametrize("engine", kmer_engines.ENGINES)
@given(dna, dna, st.integers(1, 3), st.integers(0, 2))
def test_mismatches_equal_the_twin(engine, X, Y, k, m):
    kernel = MismatchKernel(k, m % k, alphabet="dna")
    twin = partial(twins.mismatch, k=k, mismatches=m % k, alphabet="ACGT")
    with forced(kmer_engines, engine):
        assert_matches(kernel, twin, X, Y)


@pytest.mark.parametrize(
    ("engine", "alphabet"),
    # One symbol makes no table.
    [
        case
        for case in product(kmer_engines.ENGINES, ["a", "ab", "abcde"])
        if case != ("table", "a")
    ],
)
def test_mismatches_over_other_alphabets(engine, alphabet):
    X = random_texts(3, 9, alphabet)
    twin = partial(twins.mismatch, k=4, mismatches=2, alphabet=alphabet)
    with forced(kmer_engines, engine):
        assert_matches(MismatchKernel(4, 2, alphabet=alphabet), twin, X, X[:1])


@general_engines
@given(dna, dna, st.integers(1, 6), st.integers(0, 5), st.booleans())
def test_gapped_kmers_equal_the_twin(engine, simd, X, Y, length, gaps, both):
    options = {"length": length, "gaps": gaps % length, "reverse_complement": both}
    kernel = GappedKmerKernel(alphabet="dna", **options)
    with forced(kmer_engines, engine):
        assert_matches(kernel, partial(twins.gapped_kmer, **options), X, Y)


@given(dna, dna, st.integers(1, 20))
def test_weighted_degree_equals_the_twin(simd, X, Y, degree):
    kernel = WeightedDegreeKernel(degree, alphabet="dna")
    assert_matches(kernel, partial(twins.weighted_degree, degree=degree), X, Y)


@pytest.mark.parametrize("degree", [40, 300])
def test_weighted_degree_on_long_runs(degree, simd):
    X = ["A" * 320, "A" * 290 + "C" * 20, "C" * 300]
    twin = cache(partial(twins.weighted_degree, degree=degree))
    assert_matches(WeightedDegreeKernel(degree), twin, X, X)


@pytest.mark.parametrize(
    ("length", "gaps", "X"),
    [
        (6, 3, random_texts(70, 700, "ACGT")),
        (40, 1, random_texts(40, 120, "A" * 60 + "CGT")),
        (300, 1, random_texts(5, 700, "A" * 500 + "C")),
        (3, 1, random_texts(40, 200, [chr(0x4E00 + i // (1 + i % 9)) for i in range(900)])),
    ],
    ids=["many", "long windows", "windows past a byte", "alphabet past a byte"],
)
def test_engines_agree_where_the_twin_is_too_slow(length, gaps, X, simd, rare_features):
    results = []
    for engine in ("windows", "masks"):
        with forced(kmer_engines, engine):
            results.append(GappedKmerKernel(length, gaps, normalize=False)(X))
    assert np.tril(results[0], -1).any()
    assert (results[0] == results[1]).all()


@pytest.mark.parametrize(
    ("length", "gaps", "X"),
    [
        (10, 4, random_texts(600, 24, "AAACGTN")),
        (31, 7, random_texts(12, 90, "A" * 30 + "CGTN")),
        (6, 3, [*random_texts(5, 700, "ACGT"), "A" * 700, "A" * 650]),
    ],
    ids=["more columns than bits", "the longest window", "large counts"],
)
def test_bits_agree_with_windows(length, gaps, X, simd):
    kernel = GappedKmerKernel(length, gaps, alphabet="dna", normalize=False)
    results = []
    for engine in ("windows", "bits"):
        with forced(kmer_engines, engine):
            results.append(np.vstack([kernel(X), kernel(X[:20], X)]))
    assert np.tril(results[0], -1).any()
    assert (results[0] == results[1]).all()


@pytest.mark.parametrize(
    "kernel",
    [GappedKmerKernel(32, 2), GappedKmerKernel(12, 8), GkmKernel(center_weight=9, half_life=3)],
)
def test_bits_are_not_chosen_for_what_they_cannot_count(kernel):
    X = random_texts(300, 50, "A" * 30 + "CGT")
    with forced(kmer_engines, "windows"):
        expected = kernel(X)
    np.testing.assert_allclose(kernel(X), expected, atol=1e-12)


@general_engines
def test_short_and_long_samples(engine):
    kernel = GappedKmerKernel(4, 1, normalize=False)
    with forced(kmer_engines, engine):
        assert kernel(["GATTC", "GAT", "GATAC"]).tolist() == [[8, 0, 2], [0, 0, 0], [2, 0, 8]]
        assert kernel.pair("A" * 5000 + "CGTC", "CGTC") == 4


def test_weights_beyond_float64():
    value = GappedKmerKernel(1200, 600).pair("A" * 1200, "A" * 1199 + "C")
    assert value == pytest.approx(comb(1199, 600) / comb(1200, 600))
    assert GappedKmerKernel(1400, 700, normalize=False).pair("A" * 1400, "AC" * 700) == 1


@pytest.mark.parametrize(
    ("kernel", "message"),
    [(MismatchKernel(alphabet="DNA"), "write 'dna'"), (GappedKmerKernel(9000, 5000), "limit")],
)
def test_likely_mistakes(kernel, message):
    with pytest.raises(ValueError, match=message):
        kernel(["ACGT"])


def test_a_large_alphabet_is_not_enumerated():
    peptide = "ACDEFGHIKLMNPQRSTVWY"
    kernel = MismatchKernel(20, 2, alphabet="protein", normalize=False)
    assert kernel.pair(peptide, peptide.lower()) == 1 + 20 * 19 + comb(20, 2) * 19**2


def test_named_alphabets():
    assert GappedKmerKernel(3, 1, alphabet="dna").pair(b"acgtRa", b"ACGT") == 1
    assert GappedKmerKernel(3, 1, alphabet="rna", reverse_complement=True).pair("AAC", "guu") == 1
    assert WeightedDegreeKernel(alphabet="protein").pair("X*", "X*") == 0


@pytest.mark.parametrize("Kernel", [MismatchKernel, GappedKmerKernel, WeightedDegreeKernel])
def test_a_foreign_symbol_is_named(Kernel):
    with pytest.raises(ValueError, match=r"X\[2\] has 'U' at position 1"):
        Kernel(alphabet="dna")(["ACGT", "", "AU"])


def test_ep300(data):
    train, test = (
        (data / f"bio/EP300.{part}.fasta").read_text().split() for part in ("train", "test")
    )
    kernel = GappedKmerKernel(alphabet="dna")
    svm = SVC(kernel="precomputed").fit(kernel(train[1::2]), train[::2])
    assert roc_auc_score(test[::2], svm.decision_function(kernel(test[1::2], train[1::2]))) >= 0.989
