import json
import pickle
import shutil
import sys
from collections import Counter
from functools import partial
from itertools import product

import huggingface_hub
import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from support import STORED, random_texts
from tiny_encoder import expected_vector, word_vectors, write_encoder, write_graph

import strkern as sk
from strkern._cli import main
from strkern._cli.kernels import parse_spec
from strkern._embeddings import encoders, kernel
from strkern._learners import semantic

TEXTS = ["cat", "dog cat bus", "van van \ud800 lorry", "puppy", "cat", "kitten car"]
SEEN = [f"{a} {b} {x}" for (a, b), x in zip(
    [*product(["cat", "dog"], repeat=2), *product(["car", "bus"], repeat=2)] * 5,
    random_texts(40, 8, "efghijk"), strict=True)]  # fmt: skip
KINDS = np.arange(40) % 8 // 4
UNSEEN = ["kitten puppy", "lorry van"]


@pytest.fixture(autouse=True)
def _empty_cache(monkeypatch):
    monkeypatch.setattr(kernel, "CACHE", encoders.VectorCache())


@pytest.fixture
def folder(tmp_path):
    return write_encoder(tmp_path / "encoder")


@pytest.fixture
def encoded(monkeypatch):
    """How often each text has been encoded."""
    counts, encode = Counter(), encoders.OnnxEncoder.encode

    def counting(self, texts, *rest):
        counts.update(texts)
        return encode(self, texts, *rest)

    monkeypatch.setattr(encoders.OnnxEncoder, "encode", counting)
    return counts


@pytest.fixture
def _tiny_default(folder, monkeypatch):
    monkeypatch.setattr(semantic, "EmbeddingKernel", partial(sk.EmbeddingKernel, str(folder)))


def test_vectors_are_unit_means_of_the_tokens(folder):
    vectors = sk.EmbeddingKernel(folder).embed([*TEXTS, "", " \n"], n_threads=2)
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors[:-2], list(map(expected_vector, TEXTS)), atol=1e-6)
    assert not vectors[-2:].any()
    np.testing.assert_allclose(
        sk.EmbeddingKernel(folder)([*TEXTS, "", " "]), vectors @ vectors.T, atol=1e-6
    )
    assert sk.EmbeddingKernel(folder).embed([]).shape == (0, 6)


def test_prefix_cut_and_first_token(folder):
    with pytest.warns(UserWarning, match="only the first 3 tokens"):
        [found] = sk.EmbeddingKernel(folder, prefix="query ", max_tokens=3).embed(["cat van van"])
    np.testing.assert_allclose(found, expected_vector("query cat"), atol=1e-6)
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text('{"pooling_mode_cls_token": true}')
    [found] = sk.EmbeddingKernel(folder).embed(["cat van"])
    np.testing.assert_allclose(
        found * np.linalg.norm(word_vectors()[1]), word_vectors()[1], atol=1e-6
    )


def test_a_quantised_encoder_does_not_mix_texts(tmp_path, monkeypatch):
    embed = sk.EmbeddingKernel(write_encoder(tmp_path, quantized=True)).embed
    together = embed(["query", "cat"])
    monkeypatch.setattr(kernel, "CACHE", encoders.VectorCache())
    np.testing.assert_array_equal(embed(["query"])[0], together[0])


def test_a_search_encodes_each_text_once(folder, encoded):
    model = sk.KernelClassifier(sk.RBFKernel(sk.EmbeddingKernel(folder)))
    GridSearchCV(model, {"C": [1, 3]}, cv=2).fit(SEEN, KINDS)
    assert encoded == Counter(set(SEEN))


def test_the_cache_is_bounded_and_a_fit_does_not_need_it(folder, encoded, monkeypatch):
    monkeypatch.setattr(encoders, "_MAX_CACHE_BYTES", 2000)
    sk.KernelClassifier(sk.RBFKernel(sk.EmbeddingKernel(folder))).fit(SEEN, KINDS)
    assert encoded == Counter(set(SEEN))
    assert 0 < len(kernel.CACHE._vectors) < 10


@pytest.mark.parametrize("wrap", [lambda k: k, sk.RBFKernel], ids=["linear", "rbf"])
@pytest.mark.parametrize(
    "Model", [sk.KernelClassifier, sk.KernelSVC, sk.KernelRegressor, sk.GramTransformer]
)
def test_a_stored_model_encodes_only_new_texts(Model, wrap, folder, encoded, tmp_path, monkeypatch):
    model = Model(wrap(sk.EmbeddingKernel(folder))).fit(SEEN, KINDS)
    method = next(m for m in ("decision_function", "predict", "transform") if hasattr(model, m))
    expected = getattr(model, method)(UNSEEN)
    sk.save(model, tmp_path / "model")
    for loaded in sk.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        monkeypatch.setattr(kernel, "CACHE", encoders.VectorCache())
        encoded.clear()
        np.testing.assert_allclose(getattr(loaded, method)(UNSEEN), expected, atol=1e-12)
        assert encoded == Counter(UNSEEN)
    write_graph(folder, seed=1)
    with pytest.raises(ValueError, match="have changed"):
        getattr(sk.load(tmp_path / "model"), method)(SEEN[:1])


def test_an_object_needs_no_extra_and_is_not_saved(tmp_path, monkeypatch):
    class Encoder:
        def encode(self, texts):
            calls.extend(texts)
            return [3 * expected_vector(text) for text in texts]

    calls = []
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    model = sk.KernelSVC(sk.EmbeddingKernel(Encoder())).fit(SEEN, KINDS)
    assert model.predict(UNSEEN).tolist() == [0, 1]
    assert sorted(calls) == sorted({*SEEN, *UNSEEN})
    with pytest.raises(ValueError, match="pickle"):
        sk.save(model, tmp_path / "model")


def test_an_object_that_is_trained_further_gives_its_new_vectors():
    class Encoder:
        def encode(self, texts):
            return [self.vectors[text] for text in texts]

    encoder = Encoder()
    encoder.vectors = {"tram": [1, 0], "bus": [0, 1]}
    assert sk.EmbeddingKernel(encoder).pair("tram", "bus") == 0
    encoder.vectors["bus"] = [4, 3]
    assert sk.EmbeddingKernel(encoder).pair("tram", "bus") == pytest.approx(0.8)


def test_what_is_missing_is_named(folder, monkeypatch):
    def offline(*_, **__):
        raise huggingface_hub.errors.LocalEntryNotFoundError("no network")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(FileNotFoundError, match=r"Check the network.*folder"):
        sk.EmbeddingKernel("some/name").embed(["cat"])
    assert sk.EmbeddingKernel("some/name")(["", " "]).tolist() == [[0, 0], [0, 0]]
    with pytest.raises(FileNotFoundError, match=r"has no other\.onnx"):
        sk.EmbeddingKernel(folder, file="other.onnx").embed(["cat"])
    with pytest.raises(TypeError, match=r"texts\[1\] is None"):
        sk.EmbeddingKernel(folder).embed(["cat", None])
    (folder / "onnx" / "model.onnx").write_text("no graph")
    with pytest.raises(ValueError, match=r"model\.onnx cannot be read"):
        sk.EmbeddingKernel(folder).embed(["cat"])
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ImportError, match=r"pip install.*\[semantic\]"):
        sk.EmbeddingKernel(folder).embed(["cat"])


@pytest.mark.usefixtures("_tiny_default")
@pytest.mark.parametrize("Model", [sk.KernelClassifier, sk.KernelRegressor])
@pytest.mark.parametrize("form", [list, lambda texts: pd.DataFrame({"text": texts})])
def test_semantic_knows_unseen_words(Model, form, encoded):
    model = Model("semantic").fit(form(SEEN), KINDS)
    np.testing.assert_allclose(model.predict(form(UNSEEN)), [0, 1], atol=0.4)
    assert "RBFKernel(base=EmbeddingKernel" in repr(model.kernel_)
    assert set(encoded.values()) == {1}


@pytest.mark.usefixtures("_tiny_default")
@pytest.mark.parametrize("form", [list, lambda texts: pd.DataFrame({"text": texts})])
def test_a_stored_semantic_model_has_vectors_and_no_text(form):
    model = sk.KernelClassifier("semantic").fit(form(SEEN), KINDS)
    stored = pickle.dumps(model)
    assert not any(text.encode() in stored for text in SEEN)
    found = pickle.loads(stored).decision_function(form(UNSEEN))
    np.testing.assert_allclose(found, model.decision_function(form(UNSEEN)))


@pytest.mark.parametrize(
    ("losses", "share"), [([1, 0.9, 0.8], 0.1), ([1, 0.9, 1], 0.4), ([1, 0.99, 0.1], 0.7)]
)
def test_the_share_falls_while_that_is_clearly_better(losses, share, monkeypatch):
    def holdout_loss(trial, weights):
        assert np.count_nonzero(weights) == 5
        return losses[[0.7, 0.4, 0.1].index(trial.right.weight)]

    monkeypatch.setattr(semantic, "_MAX_SAMPLES_FOR_RBF", 5)
    chosen = semantic.Semantic(sk.SpectrumKernel()).choose(np.ones(9), holdout_loss)
    assert repr(chosen).endswith(f"{share} * EmbeddingKernel()")


@pytest.mark.usefixtures("_tiny_default")
def test_semantic_compares_the_members_of_pairs():
    pairs = list(product(["cat", "dog", "car", "bus"], repeat=2)) * 2
    alike = [(a in "cat dog") == (b in "cat dog") for a, b in pairs]
    model = sk.KernelRegressor("semantic").fit(pairs, alike)
    same, different = model.predict([("kitten", "puppy"), ("kitten", "lorry")])
    assert same > different + 0.3


def test_semantic_is_refused_where_it_means_nothing():
    with pytest.raises(ValueError, match="needs texts"):
        sk.KernelClassifier("semantic").fit(np.eye(2), [0, 1])
    with pytest.raises(ValueError, match="is for KernelClassifier"):
        sk.KernelSVC("semantic").fit(["a", "b"], [0, 1])


@pytest.mark.usefixtures("_tiny_default")
@pytest.mark.parametrize("spec", ["semantic", "embedding:model={}"])
def test_the_command(spec, folder, tmp_path, capsys):
    pd.DataFrame({"label": KINDS, "body": SEEN}).to_csv(
        train := tmp_path / "train.csv", index=False
    )
    pd.DataFrame({"body": UNSEEN}).to_csv(new := tmp_path / "new.csv", index=False)
    options = ["--kernel", spec.format(folder), "--columns", "body"]
    assert main(["train", str(train), *options, "-o", str(tmp_path / "model")]) == 0
    assert main(["predict", str(tmp_path / "model"), str(new), "--header"]) == 0
    assert capsys.readouterr().out.split() == ["0", "1"]


def test_the_stored_example_gives_what_it_gave(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED / "semantic-v1", tmp_path / "stored"))
    expected = json.loads((STORED / "semantic-v1" / "scores.json").read_text())
    scores = sk.load("model.strkern").decision_function(expected["X"])
    np.testing.assert_allclose(scores, expected["scores"], atol=1e-5)


def test_the_default_encoder_agrees_with_sentence_transformers():
    """The values begin the vectors that sentence-transformers gives for all-MiniLM-L6-v2."""
    expected = json.loads((STORED / "minilm.json").read_text("utf-8"))
    texts = [text * times for text, times, _ in expected]
    try:
        whole = sk.EmbeddingKernel().embed(texts)
    except FileNotFoundError as error:
        pytest.skip(f"the encoder cannot be had: {error}")
    with pytest.warns(UserWarning, match="first 256 tokens"):
        vectors = sk.EmbeddingKernel(max_tokens=256).embed(texts)
    np.testing.assert_allclose(whole[:-1], vectors[:-1], atol=1e-6)
    np.testing.assert_allclose(vectors[:, :6], [start for *_, start in expected], atol=1e-4)


def test_the_command_keeps_the_space_after_a_prefix(folder):
    spec = parse_spec(f"embedding:prefix=query ,model={folder}")
    assert spec.kernel.embed(["cat"])[0] == pytest.approx(expected_vector("query cat"), abs=1e-6)
