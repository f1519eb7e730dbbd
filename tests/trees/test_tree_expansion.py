import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    assert_folds,
    assert_scores,
    corpora,
    decays,
    trees,
)

import strkern as sk


@pytest.mark.parametrize("family", [sk.SubsetTreeKernel, sk.SubtreeKernel, sk.PartialTreeKernel])
@given(corpora(trees), corpora(trees), decays, st.booleans())
def test_trees(family, X, Z, decay, normalize):
    assert_folds(family(decay=decay, normalize=normalize), X, Z)


def test_values_beyond_float64():
    wide = [f"(S {' '.join(f'(A{i} {word})' for i in range(1100))})" for word in "aab"]
    for X, Z in (wide, ["(A0 a)"]), (["(A0 a)"], wide):
        assert_scores(sk.SubsetTreeKernel(decay=1), X, Z)
    with pytest.raises(OverflowError, match=r"Z\[0\]"):
        sk.SubsetTreeKernel(decay=1, normalize=False).expansion(wide[2:], [1])(wide[2:])
