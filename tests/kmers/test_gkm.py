"""LS-GKM's kernel, and the table of windows as an engine."""

from functools import cache, partial

import numpy as np
import pytest
import twins
from support import assert_matches, forced, random_texts

from strkern import GappedKmerKernel, GkmKernel, KernelSVC, MismatchKernel
from strkern._kmers import engines
from strkern._kmers.definition import gkm_weights

X = ["ACGTTGCATGACGTCA", "", "ACG", "ttgcaTGNCGTCAgga", "NNNNNN", "GACGT", "AAAAAAAAT"]
Y = ["TGACGTNATGCAA", "acgt", "ATTTTTT"]
gkm = cache(twins.gkm)
any_weights = pytest.mark.parametrize("engine", ["windows", "table"])


@any_weights
@pytest.mark.parametrize("filter", ["none", "full", "truncated"])
@pytest.mark.parametrize("center_weight", [None, 7])
@pytest.mark.parametrize("both", [False, True])
def test_equals_the_twin(engine, simd, filter, center_weight, both):
    for length, gaps, mismatches in (5, 4, None), (4, 2, 1), (1, 0, 0):
        options = {"length": length, "gaps": gaps, "mismatches": mismatches, "filter": filter}
        options |= {"center_weight": center_weight, "half_life": 2.5, "reverse_complement": both}
        with forced(engines, engine):
            assert_matches(GkmKernel(**options), partial(gkm, **options), X, Y)


@pytest.mark.parametrize("both", [False, True])
@pytest.mark.parametrize("filter", ["none", "full", "truncated"])
def test_bits_equal_the_twin(simd, both, filter):
    options = {"length": 5, "gaps": 4, "mismatches": None, "filter": filter}
    options["reverse_complement"] = both
    with forced(engines, "bits"):
        assert_matches(GkmKernel(**options), partial(gkm, **options), X, Y)


@pytest.mark.parametrize("both", [False, True])
@pytest.mark.parametrize(("filter", "mismatches"), [("none", 2), ("full", 0), ("truncated", 0)])
def test_masks_equal_the_twin(simd, both, filter, mismatches):
    options = {"length": 5, "gaps": 2, "mismatches": mismatches, "filter": filter}
    options["reverse_complement"] = both
    with forced(engines, "masks"):
        assert_matches(GkmKernel(**options), partial(gkm, **options), X, Y)


def test_the_default_weights():
    weights = list(map(float, gkm_weights(11, 4, 3, "truncated")))
    assert weights == pytest.approx([0.220005, 0.0604119, 0.0133192, 0.00177483], rel=5e-6)


def test_a_table_of_several_rows(simd):
    options = {"length": 9, "gaps": 3, "filter": "none", "center_weight": 5, "half_life": 2.0}
    with forced(engines, "table"):
        assert_matches(GkmKernel(**options), partial(gkm, **options), [X[0], X[-1], ""], Y[:1])


@pytest.mark.parametrize(
    ("alphabet", "symbols", "length"),
    [(None, "ab", 17), ("abc", "aaabc", 11), ("protein", "AAACWY", 4), ("rna", "AAAACGU", 9)],
)
def test_tables_over_other_alphabets(simd, alphabet, symbols, length):
    first, *others = random_texts(3, 2 * length + 4, symbols)
    samples = [first, first[:2] + first[:1] + first[3:], *others]
    kernels = [GappedKmerKernel(length, 2, alphabet=alphabet, normalize=False)]
    kernels += [MismatchKernel(length, 1, alphabet=alphabet or symbols, normalize=False)]
    for kernel in kernels:
        with forced(engines, "windows"):
            expected = kernel(samples)
        with forced(engines, "table"):
            np.testing.assert_allclose(kernel(samples), expected, rtol=1e-10, atol=0)
        assert expected[0, 1]


@any_weights
def test_an_indefinite_kernel_passes_one(engine):
    options, samples = {"length": 4, "gaps": 3, "mismatches": 1}, ["AAATA", "AATTA"]
    expected = twins.gram(partial(gkm, **options), samples, normalize=True)
    assert expected[0, 1] > 1.01
    with forced(engines, engine):
        np.testing.assert_allclose(GkmKernel(**options)(samples), expected)
    scores = GkmKernel(**options).expansion(samples[:1], [1.0])(samples)
    np.testing.assert_allclose(scores.ravel(), expected[0])


@any_weights
def test_a_negative_self_value_names_its_sample(engine):
    options = {"length": 8, "gaps": 5, "mismatches": 5, "filter": "full"}
    [bad] = random_texts(1, 1400, "ACGT")
    kernel, good = GkmKernel(**options), ["A" * 12, "C" * 12]
    assert GkmKernel(**options, normalize=False).pair(bad, bad) < 0
    model = KernelSVC(kernel).fit(good, [0, 1])
    for call in kernel, kernel.diag, model.predict, lambda X: KernelSVC(kernel).fit(X, [0, 1, 1]):
        with forced(engines, engine), pytest.raises(ValueError, match=r"X\[2\] has a negative"):
            call([*good, bad])
