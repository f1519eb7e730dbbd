"""Arguments, algebra, progress, signals and forks: what all kernels get from one place."""

import multiprocessing
import os
import signal
import threading

import nltk
import numpy as np
import pandas as pd
import pytest
from support import random_texts
from threadpoolctl import threadpool_limits

import strkern
from strkern import SpectrumKernel, SubsetTreeKernel, SubstringKernel, Tree
from strkern._core.runtime import job, machine
from strkern._core.samples import containers

X = random_texts(5, 12)
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and fork")


@pytest.mark.parametrize("lone", ["text", b"text", Tree("A"), nltk.Tree("A", ["a"]), {"a": 1}, 3])
def test_a_lone_sample_is_refused(lone):
    with pytest.raises(TypeError, match="list of samples"):
        SubstringKernel()(lone)


@pytest.mark.parametrize(
    "options",
    [
        {"out": np.empty((5, 4))},
        {"out": np.empty((5, 5), order="F")},
        {"out": np.empty((5, 5), int)},
        {"out": np.broadcast_to(0.0, (5, 5))},
        {"out": np.empty((5, 5)), "dtype": np.float32},
        {"dtype": np.float16},
        {"n_threads": 0},
    ],
)
def test_bad_options(options):
    with pytest.raises(ValueError, match="must"):
        SubstringKernel()(X, **options)


def test_a_matrix_too_large_is_refused_at_once():
    with pytest.raises(MemoryError, match=r"8,000\.0 GB.*out="):
        SpectrumKernel(2)(["ACGT"] * 1_000_000)


def test_algebra():
    a, b = SpectrumKernel(1), SubstringKernel(normalize=False)
    np.testing.assert_allclose(sum([a, b, a])(X), 2 * a(X) + b(X))
    np.testing.assert_allclose((np.float64(0.5) * a * b * 3)(X), 1.5 * a(X) * b(X))
    np.testing.assert_allclose(strkern.NormalizedKernel(b)(X), SubstringKernel()(X))
    assert (a.on(0) + b).set_params(left__base__k=4).left.base.k == 4
    with pytest.raises(OverflowError, match=r"X\[0\]"):
        (1e308 * b)(X)


def test_columns():
    kernel, frame = SubstringKernel(), pd.DataFrame({"id": range(5), "text": X})
    for rows in (frame, frame.to_dict("records"), frame.itertuples(), frame.to_records()):
        assert (kernel.on("text")(rows) == kernel(X)).all()
    for rows in (frame, list(enumerate(X)), frame.to_numpy()):
        assert (kernel.on(1)(rows) == kernel(X)).all()
    with pytest.raises(ValueError, match=r"no column 'txt'.*'id', 'text'"):
        kernel.on("txt")(frame)
    with pytest.raises(TypeError, match=r"\.on\(column\)"):
        kernel(frame)
    with pytest.raises(TypeError, match=r"X\[0\]\['id'\] is 0"):
        kernel.on("id")(frame)


def test_progress_shows_only_when_asked_or_watched(capsys):
    SubstringKernel()(X)
    assert capsys.readouterr().err == ""
    SubstringKernel()(X, progress=True)
    assert "%" in capsys.readouterr().err


@pytest.mark.skipif(not job.HAS_OPENMP, reason="threadpoolctl limits only OpenMP")
def test_threadpoolctl_limits_the_default(capsys):
    with threadpool_limits(1):
        config = strkern.show_config()
    assert config["n_threads"] == 1
    assert config["simd"] in capsys.readouterr().out


@posix_only
@pytest.mark.parametrize(
    ("kernel", "sample"),
    [
        (SubstringKernel(algorithm="pairwise", decay=0.5), "ab" * 490_000),
        (SubsetTreeKernel(), "(A " * 900_000 + "a" + ")" * 900_000),
    ],
    ids=["substring", "tree"],
)
def test_ctrl_c_stops_one_pair_that_would_take_minutes(kernel, sample):
    timer = threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        kernel(["(a)", sample], n_threads=2)
    assert kernel(["(A a)"]) == 1


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_does_not_hang():
    texts = random_texts(200, 50)
    expected = SubstringKernel()(texts, n_threads=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        result = pool.apply_async(SubstringKernel(), [texts], {"n_threads": 2})
        assert (result.get(timeout=60) == expected).all()


def test_working_memory_is_estimated_first(monkeypatch):
    monkeypatch.setattr(machine, "available_memory", lambda: 0)
    with pytest.raises(MemoryError, match="GB"):
        SubstringKernel().pair("ab" * 10**6, "ab" * 10**6)


def test_the_size_of_a_job_is_judged_without_reading_every_token():
    class Token:
        n_measured = 0

        def __len__(self):
            Token.n_measured += 1
            return 1

    assert not containers.are_tiny(containers.Samples.of([[Token()] * 10_000]))
    assert Token.n_measured < 100
