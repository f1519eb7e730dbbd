"""Values that were silently wrong, needless costs, and the limits of the process."""

import multiprocessing
import pickle
import signal
import sys
import threading
import time

import numpy as np
import pandas as pd
import polars as pl
import psutil
import pytest
import spacy
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from support import random_texts

import strkern as sk
from strkern._core.runtime import machine, progress
from strkern._core.samples import frames
from strkern._vectors import kernels as vector_kernels

X, Y = ["ripe apple", "sour apples", "fast lorry", "slow lorries"], [0, 0, 1, 1]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def test_tokens_that_equal_only_themselves_are_refused():
    nlp = spacy.blank("en")
    for analyzer in nlp, lambda text: [object() for _ in text]:
        with pytest.raises(TypeError, match="token's text"):
            sk.BagKernel(analyzer=analyzer)(X)
    with pytest.raises(TypeError, match=r"X\[0\].*Pass its text"):
        sk.SubstringKernel()([list(nlp(text)) for text in X])
    assert sk.BagKernel(analyzer=lambda x: [t.text for t in nlp(x)]).pair(X[0], X[0]) == 1


@pytest.mark.parametrize("learner", [sk.KernelSVC, sk.KernelClassifier])
def test_texts_wrapped_in_lists_are_refused(learner):
    model = learner().fit(X, Y)
    with pytest.raises(TypeError, match=r"X\[0\] is a list"):
        model.predict([["an apple"], ["a lorry"]])


def test_a_list_of_phrases_beside_texts_of_words_gets_a_warning():
    with pytest.warns(UserWarning, match=r"Y\[0\] is a list"):
        assert sk.BagKernel()(["green tea"], [["green tea"]]).tolist() == [[0]]


def test_weights_that_cancel_beyond_float64():
    kernel = 1e-250 * (1e-150 * (1e300 * sk.BagKernel()))
    np.testing.assert_allclose(kernel.expansion(["a"], [2.0])(["a"]), [2e-100], rtol=1e-12)


def test_a_sum_of_any_length(tmp_path):
    for n in 200, 1500:
        kernel = sum(sk.SpectrumKernel(1 + k % 3) for k in range(n))
        sk.save(kernel, tmp_path / "kernel")
        copies = clone(kernel), pickle.loads(pickle.dumps(kernel)), sk.load(tmp_path / "kernel")
        assert {repr(copy).count("Spectrum") for copy in copies} == {n}
        assert kernel.pair("abc", "abc") == pytest.approx(n)


def test_algebra_prints_as_it_is_written():
    bag, linear = sk.BagKernel(), sk.LinearKernel()
    kernel = (bag + 2 * bag).on("a") + linear * (linear + linear)
    assert eval(repr(kernel), vars(sk)).get_params().keys() == kernel.get_params().keys()


def test_an_outlier_does_not_make_other_distances_be_recomputed(monkeypatch):
    vectors, sizes, norms = (
        np.random.default_rng(0).normal(size=(50, 5)),
        [],
        vector_kernels.squared_norms,
    )
    vectors[0, 0] = 1e9
    monkeypatch.setattr(vector_kernels, "squared_norms", lambda v: sizes.append(len(v)) or norms(v))
    sk.RBFKernel()(vectors)
    assert sum(sizes) == len(vectors)


@pytest.mark.parametrize("counting", ["count", "presence"])
def test_a_long_text_of_the_support_is_explained(counting):
    texts = random_texts(2, 60_000)
    model = sk.KernelSVC(sk.SubstringKernel(counting=counting)).fit(texts, [0, 1])
    why = model.explain(texts[0])
    assert why.intercept + sum(share for *_, share in why.parts) == pytest.approx(why.score)


@pytest.mark.parametrize("has_pandas", [True, False])
@pytest.mark.filterwarnings("ignore:The default kernel reads only")
def test_polars_frames(has_pandas, monkeypatch):
    monkeypatch.setattr(frames, "find_spec", lambda _: has_pandas)
    table = pl.DataFrame({"text": X, "n": Y})
    model = sk.KernelSVC().fit(table, table["n"])
    assert model.predict(table).tolist() == Y
    assert model.explain(table[:1]).label == 0
    steps = make_pipeline(sk.NystroemFeatures(), sk.KernelSVC()).set_output(transform="polars")
    assert steps.fit(X, Y).predict(X).tolist() == Y
    with pytest.raises(TypeError, match="lazy"):
        model.predict(table.lazy())


def test_input_features_are_checked():
    transformer = sk.GramTransformer().fit(pd.DataFrame({"a": [1.0, 2], "b": [3.0, 5]}))
    assert len(transformer.get_feature_names_out(["a", "b"])) == 2
    with pytest.raises(ValueError, match="not equal to feature_names_in_"):
        transformer.get_feature_names_out(["b", "a"])


@pytest.mark.parametrize(
    ("line", "file"),
    [("0::/job/step", "job/memory.max"), ("4:cpu,memory:/job", "memory/job/memory.limit_in_bytes")],
)
def test_the_limit_of_the_own_cgroup(line, file, tmp_path, monkeypatch):
    (tmp_path / "own").write_text(f"{line}\n")
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text("1000\n")
    monkeypatch.setattr(machine, "_PROCESS_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "_CGROUP_ROOT", tmp_path)
    assert machine.available_memory() == 0


CGROUPS = {
    "0::/job/step": ("", "memory.max", "memory.current", ""),
    "7:memory:/job/step": ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


@pytest.mark.parametrize("line", CGROUPS)
@pytest.mark.parametrize(("own_limit", "expected"), [(9000, 1700), (600, 400), ("max", 1700)])
def test_a_cgroup_is_shared_and_its_cache_is_free(line, own_limit, expected, tmp_path, monkeypatch):
    mount, limit, usage, prefix = CGROUPS[line]
    job = tmp_path / mount / "job"
    (job / "step").mkdir(parents=True)
    (job / limit).write_text("5000\n")
    (job / usage).write_text("4000\n")
    # Of the cache, 800 bytes are shared memory, which stays.
    stat = f"file 1500\n{prefix}cache 1500\n{prefix}active_file 300\n{prefix}inactive_file 400\n"
    (job / "memory.stat").write_text(stat)
    (job / "step" / limit).write_text(f"{own_limit}\n")
    (job / "step" / usage).write_text("200\n")
    (tmp_path / "own").write_text(f"{line}\n")
    monkeypatch.setattr(machine, "_PROCESS_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "_CGROUP_ROOT", tmp_path)
    assert machine.available_memory() == expected


@on_linux
def test_the_limit_on_address_space(monkeypatch):
    taken = psutil.Process().memory_info().vms
    monkeypatch.setattr(psutil.Process, "rlimit", lambda *_: (taken + 10**8, -1))
    assert machine.available_memory() < 2 * 10**8


def test_a_memory_error_has_words():
    with pytest.raises(MemoryError, match="fewer samples"), progress.open_job():
        raise MemoryError


@on_linux
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_forked_during_the_first_prediction_predicts():
    model = sk.KernelSVC().fit(X, Y)
    child = multiprocessing.get_context("fork").Process(target=model.predict, args=(X,))
    with model._indexes.lock:
        child.start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0


@on_linux
@pytest.mark.parametrize("breaks_waits", [True, False])
def test_ctrl_c_while_nystroem_factorises(breaks_waits, monkeypatch):
    main, released, gave_up = threading.get_ident(), threading.Event(), []

    def stuck(_):
        assert threading.get_ident() != main
        time.sleep(0.05)
        signal.pthread_kill(main, signal.SIGINT)
        gave_up.append(released.wait(10))

    monkeypatch.setattr(np.linalg, "eigh", stuck)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.siginterrupt(signal.SIGINT, breaks_waits)
    with pytest.raises(KeyboardInterrupt):
        sk.NystroemFeatures().fit(X)
    signal.signal(signal.SIGINT, handler)
    assert not gave_up
    released.set()


def test_a_clipped_kernel_is_explained_by_examples():
    kernel = sk.NormalizedKernel(sk.GkmKernel(4, 3, mismatches=1, normalize=False))
    why = sk.KernelSVC(kernel).fit(["AAATA", "CCGTC"], [0, 1]).explain("AATTA")
    assert why.parts is None
    assert why.intercept + sum(vote for _, vote in why.examples) == pytest.approx(why.score)
