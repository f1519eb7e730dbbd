"""Training in blocks, on disk and on a cluster, against a fit in memory."""

import os
import pickle
import random
import signal
import tempfile
from collections import Counter
from dataclasses import replace
from functools import cache

import dask.bag
import dask.dataframe
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from support import random_texts

import strkern as sk
from strkern import distributed
from strkern._blocks import fit as blocks
from strkern._blocks.descent import TermRows, rescaled
from strkern._cli import main
from strkern._core.runtime.job import Job
from strkern._core.samples.containers import Samples

C, R = sk.KernelClassifier, sk.KernelRegressor
WORDS = [f"w{word}" for word in random_texts(400, 5, "abcdefgh")]


@cache
def rows(n, n_classes, seed=0):
    """Texts sorted by class, in which a third of the words are the class's own."""
    generator = random.Random(seed)
    y = sorted(i % n_classes for i in range(n))
    X = [" ".join(generator.choices(WORDS, k=4) + generator.choices(WORDS[k::20], k=2)) for k in y]
    return X, y


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch, tmp_path):
    """The pilot then sees too few rows to pass a test by itself."""
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 30_000)
    monkeypatch.setattr(blocks, "_N_PILOT_ROWS", 20)
    monkeypatch.setattr(blocks, "_N_HELD_OUT", 250)
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    with dask.config.set(scheduler="sync"):
        yield
    assert not [name for name in os.listdir(folder) if name.startswith("strkern")]


def fit(model, X, y):
    return distributed.fit(model, *(dask.bag.from_sequence(each, npartitions=3) for each in (X, y)))


CASES = {
    "two": (C(), 2, lambda k: k == 1),
    "eleven": (C(), 11, lambda k: f"class {k}"),
    "balanced": (C(class_weight="balanced", weighting="idf"), 5, lambda k: min(k, 1)),
    "unweighted": (C(sk.SpectrumKernel(4, counting="presence"), weighting=None), 3, int),
    "lists": (C(), 4, lambda k: ["odd"] * (k % 2) + ["high"] * (k // 2)),
    "regressor": (R(), 3, lambda k: 1e6 + 500.0 * k),
    "targets": (R(), 4, lambda k: [k % 2, k // 2 * 1e3]),
}


@pytest.mark.parametrize("name", CASES)
def test_it_scores_as_a_fit_in_memory_does(name):
    model, n_classes, label = CASES[name]
    X, y = rows(3000, n_classes)
    Z, truth = rows(1000, n_classes, seed=1)
    y, truth = list(map(label, y)), list(map(label, truth))
    expected = pickle.loads(pickle.dumps(model)).fit(X, y).score(Z, truth)
    assert fit(model, X, y) is model
    assert model.score(Z, truth) > expected - 0.04
    assert not hasattr(model, "support_")
    assert pickle.loads(pickle.dumps(model)).score(Z, truth) == model.score(Z, truth)
    assert model.compact(X=X).score(Z, truth) > expected - 0.06
    if name in ("two", "eleven"):
        confidence = model.predict_proba(Z).max(axis=1).mean()
        assert confidence == pytest.approx(model.score(Z, truth), abs=0.06)


def frequencies(model):
    [term] = model._primal.linear.terms
    return {tuple(term.ngram(i)): n for i, n in enumerate(term.frequencies.tolist()) if i}


def test_the_vocabulary_has_the_ngrams_of_all_the_blocks():
    X, y = rows(3000, 2)
    model = fit(R(sk.SubstringKernel(max_length=2, analyzer="word"), min_df=6), X, y)
    ngrams = [
        {tuple(words[i : i + n]) for n in (1, 2) for i in range(len(words) - n + 1)}
        for words in map(str.split, set(X))
    ]
    expected = Counter(ngram for each in ngrams for ngram in each)
    assert frequencies(model) == {ngram: n for ngram, n in expected.items() if n >= 6}


def test_little_memory_keeps_the_most_frequent_ngrams(monkeypatch):
    X, y = rows(3000, 2)
    model = R(sk.SubstringKernel(max_length=2, analyzer="word"))
    whole = frequencies(fit(model, X, y))
    monkeypatch.setattr(blocks, "max_ngrams", lambda *_: 300)
    kept = frequencies(fit(model, X, y))
    assert len(kept) <= 300 < len(whole)
    assert kept.keys() >= set(sorted(whole, key=whole.get)[-30:])


def test_a_number_that_only_quotations_and_copies_have_is_dropped():
    X, y = rows(3000, 2)
    ticket = "Please refund the invoice that was charged twice to my card 49297701 last week"
    extra = [ticket, *(f"reply {i}: {ticket}" for i in range(4)), *["pin 5512"] * 30]
    model = fit(C(sk.SpectrumKernel(1, analyzer="word")), X + extra, y + [0] * len(extra))
    assert not {("49297701",), ("5512",)} & frequencies(model).keys()
    assert (WORDS[0],) in frequencies(model)


def test_a_frame_is_read_as_a_table():
    X, y = rows(3000, 2)
    plans = np.random.default_rng(0).choice(["free", "paid", None], 3000)
    frame = pd.DataFrame({"text": X, "plan": plans, "price": np.arange(3000.0) % 7})
    frame["label"] = np.where(frame.plan == "paid", 2, y)
    lazy = dask.dataframe.from_pandas(frame, 4)
    model = distributed.fit(C("table"), lazy.drop(columns="label"), lazy.label)
    assert model.score(frame.drop(columns="label"), frame.label) > 0.95


@pytest.mark.parametrize(
    ("model", "X", "y", "message"),
    [
        (C(sk.SubsequenceKernel()), *rows(3000, 2), "SubsequenceKernel"),
        (C(), rows(3000, 2)[0], [*rows(3000, 2)[1][1:], None], "missing"),
        (C(), [*rows(3000, 2)[0][1:], None], rows(3000, 2)[1], "None"),
        (sk.KernelSVC(), *rows(3000, 2), "KernelClassifier"),
    ],
)
def test_bad_input_leaves_the_model_unfitted(model, X, y, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit(model, X, y)
    assert not hasattr(model, "kernel_")


def write_rows(path, n, n_classes):
    X, y = rows(n, n_classes)
    pd.DataFrame({"id": range(n), "label": y, "text": X}).to_csv(path, index=False)
    return str(path)


def test_the_command_trains_in_blocks_and_corrects_labels(tmp_path, capsys):
    data = write_rows(tmp_path / "rows.csv", 3000, 3)
    pd.read_csv(data)[:1000].assign(label="new").to_csv(tmp_path / "fixes.csv.gz", index=False)
    files = [data, str(tmp_path / "fixes.csv.gz"), "-o", str(tmp_path / "model.strkern")]
    assert main(["train", *files, "--memory", "400MB"]) == 1
    assert "needs at least" in capsys.readouterr().err
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("strkern._cli.blocks._BYTES_PER_BYTE", 1e6)
        assert main(["train", *files, "--memory", "1GB"]) == 0
    assert "1,000 later rows corrected" in capsys.readouterr().err
    Z, truth = rows(1000, 3, seed=1)
    assert sk.load(files[-1]).score(Z, [["new", "1", "2"][k] for k in truth]) > 0.85


def test_declared_categories_stay_categories():
    X, y = rows(3000, 2)
    frame = pd.DataFrame({"text": X, "shop": pd.Categorical(np.arange(3000) % 7), "label": y})
    lazy = dask.dataframe.from_pandas(frame, 4)
    model = distributed.fit(C("table"), lazy[["text", "shop"]], lazy.label)
    assert "CategoryKernel().on('shop')" in repr(model.kernel_)


@pytest.fixture
def train(monkeypatch, tmp_path, capsys):
    """Train on a frame in small batches, and return the messages."""
    monkeypatch.setattr("strkern._cli.blocks._BYTES_PER_BYTE", 1e9)
    monkeypatch.setattr("strkern._readers.source.CHUNK_BYTES", 15_000)
    monkeypatch.chdir(tmp_path)

    def run(columns, *options, status=0):
        pd.DataFrame({"text": rows(1500, 2)[0], **columns}).to_csv("rows.csv", index=False)
        assert main(["train", "rows.csv", *options, "--memory", "1GB", "-o", "m.strkern"]) == status
        return capsys.readouterr().err

    return run


def test_numbers_that_start_late_are_numbers(train):
    columns = {"label": rows(1500, 2)[1], "price": [None] * 800 + list(range(700))}
    assert "NumberKernel" in train(columns, "--kernel", "table")


def test_labels_that_are_no_classes_are_refused_or_doubted(train):
    assert "the same label" in train({"label": "a"}, status=1)
    assert "--learner regressor" in train({"label": [0.5, 1.5] * 750})


def test_a_batch_without_labels_is_part_of_its_file(train):
    columns = {"label": ["a", "a;b"] * 300 + [""] * 900}
    assert "2 classes" in train(columns, "--label-separator", ";")


def test_a_cluster_gives_the_same_model_though_a_worker_dies(monkeypatch, tmp_path):
    X, y = rows(3000, 11)
    expected = fit(C(), X, y).decision_function(X[::50])
    descend = blocks._BlockFit.descend

    def descend_after_a_loss(self, *arguments):
        # No worker is started again, since Dask cannot close one that is still starting.
        for nanny in cluster.workers.values():
            nanny.close_gracefully()
        os.kill(min(client.run(os.getpid).values()), signal.SIGTERM)
        return descend(self, *arguments)

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        command = ["train", write_rows(tmp_path / "rows.csv", 3000, 2), "-o", str(tmp_path / "m")]
        assert main([*command, "--scheduler", cluster.scheduler_address]) == 0
        monkeypatch.setattr(blocks._BlockFit, "descend", descend_after_a_loss)
        with Client(cluster) as client, dask.config.set(scheduler=client):
            found = fit(C(), X, y).decision_function(X[::50])
    np.testing.assert_allclose(found, expected, atol=1e-4)
    Z, truth = rows(1000, 2, seed=1)
    assert sk.load(tmp_path / "m").score(Z, list(map(str, truth))) > 0.85


def test_rescaling_gives_the_scales_of_a_second_reading():
    texts = ["a parcel came late", "late late fee", "refund the fee", "quite unknown zzzz", ""]
    model = sk.KernelClassifier().fit(texts[:3], [0, 1, 1])
    samples, job = Samples.of(texts), Job(1, 0)
    for plain in model._primal.linear.terms:
        factors = np.random.default_rng(0).uniform(0.25, 3, len(plain.parents))
        weighted = replace(
            plain,
            norm_weights=np.float32(plain.norm_weights * factors),
            unknown_weights=[weight / 4 for weight in plain.unknown_weights],
        )
        found = rescaled(TermRows.of(plain, samples, job), plain, weighted)
        np.testing.assert_allclose(found, TermRows.of(weighted, samples, job).scales, rtol=1e-5)
