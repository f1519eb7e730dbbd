import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from strkern._core.gram.builder import mirror
from strkern._core.runtime.job import Job


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@given(st.integers(1, 70), st.integers(0, 17), st.integers(0, 17), st.floats(0, 1))
@example(size=600, left=3, right=0, share=0)
@example(size=513, left=0, right=0, share=0.5)
def test_only_the_upper_triangle_is_written_at_any_alignment(dtype, size, left, right, share):
    whole = np.random.default_rng(0).random((size + 2, left + size + right)).astype(dtype)
    square, since = np.s_[1:-1, left : left + size], int(share * size)
    expected = whole.copy()
    i, j = np.indices((size, size))
    expected[square] = np.where((j > i) & (j >= since), whole[square].T, whole[square])
    mirror(whole[square], since, Job(2, 0))
    np.testing.assert_array_equal(whole, expected)
