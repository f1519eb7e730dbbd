"""pytest-benchmark suites, for comparing commits: ``pytest benchmarks --benchmark-autosave``."""

import pytest
from engines import CASES

SHAPES = {
    "square": lambda X: (X,),
    "test against train": lambda X: (X[: len(X) // 10], X[len(X) // 10 :]),
    "one against many": lambda X: (X[:1], X[1:]),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", CASES)
def test_matrix(benchmark, name, shape):
    case = CASES[name]
    arguments = SHAPES[shape](case.corpus(case.size))
    benchmark.group = name
    gram = benchmark.pedantic(case.kernel, arguments, rounds=3)
    assert gram.shape == (len(arguments[0]), len(arguments[-1]))
