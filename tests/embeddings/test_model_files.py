"""An encoder is read as its files ask, wherever they are."""

import hashlib
import json
import os
import pickle
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import huggingface_hub
import numpy as np
import pytest
from tiny_encoder import token_states, write_encoder, write_static_graph

import strkern as sk
from strkern._embeddings import encoders, kernel, model_files

TEXT = "van puppy kitten"
STATES = token_states(f"query {TEXT}")
POOLING = "1_Pooling/config.json"


@pytest.fixture(autouse=True)
def _empty_cache(monkeypatch):
    monkeypatch.setattr(kernel, "CACHE", encoders.VectorCache())


@pytest.fixture
def folder(tmp_path):
    return write_encoder(tmp_path / "encoder")


def write(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))


def write_modules(folder, **paths):
    package = "sentence_transformers.base.modules"
    write(
        folder / "modules.json", [{"type": f"{package}.{k}", "path": v} for k, v in paths.items()]
    )


def assert_vector(model, text, expected, **options):
    [found] = sk.EmbeddingKernel(model, **options).embed([text])
    np.testing.assert_allclose(found, expected / np.linalg.norm(expected), atol=1e-6)


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"pooling_mode_mean_tokens": False}, STATES.mean(0)),
        ({"pooling_mode": "max", "pooling_mode_cls_token": True}, STATES.max(0)),
        ({"pooling_mode": ["lasttoken", "mean"]}, np.r_[STATES[-1], STATES.mean(0)]),
        (
            {"pooling_mode_mean_sqrt_len_tokens": True, "pooling_mode_cls_token": True},
            np.r_[STATES[0], STATES.sum(0) / np.sqrt(5)],
        ),
        ({"pooling_mode_weightedmean_tokens": True}, [1, 2, 3, 4, 5] @ STATES),
        ({"pooling_mode": "weightedmean", "include_prompt": False}, [0, 0, 3, 4, 5] @ STATES),
        ({"pooling_mode": "cls", "include_prompt": False}, STATES[2]),
    ],
)
def test_poolings(config, expected, folder):
    write_modules(folder, Transformer="", Pooling="pool", Normalize="2_Normalize")
    write(folder / "pool" / "config.json", config)
    assert_vector(folder, TEXT, expected, prefix="query ")


def test_the_prompt_the_case_and_the_dimensions(folder):
    general = {"prompts": {"q": "query "}, "default_prompt_name": "q", "truncate_dim": 4}
    write(folder / "config_sentence_transformers.json", general)
    write(folder / "sentence_bert_config.json", {"do_lower_case": True})
    assert_vector(folder, TEXT.upper(), STATES.mean(0)[:4])
    assert_vector(folder, "dog", token_states("bus dog").mean(0)[:4], prefix="bus ")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (POOLING, {"pooling_mode": "median"}, "pooling 'median'"),
        (POOLING, [], r"config\.json cannot be read"),
        ("modules.json", [{"type": "sentence_transformers.models.Dense", "path": "2"}], "Dense"),
        ("modules.json", [{"type": "custom.Transformer", "path": ""}], r"custom\.Transformer"),
        ("modules.json", [{"type": "sentence_transformers.Pooling", "path": ".."}], "outside"),
        ("modules.json", ["Pooling"], "type and path"),
    ],
)
def test_what_cannot_be_followed_is_named(name, content, message, folder):
    write(folder / name, content)
    with pytest.raises(ValueError, match=message):
        sk.EmbeddingKernel(folder).embed([TEXT])


def test_a_graphs_own_vector_has_its_modules_applied(tmp_path):
    write_modules(write_encoder(tmp_path, with_head=True), Transformer="", Dense="2_Dense")
    assert_vector(tmp_path, TEXT, token_states(TEXT).max(0))


def test_a_static_model_gets_offsets_and_no_special_tokens(folder):
    write_static_graph(folder)
    texts = ["bus cat", "dog van", "lorry" + " cat" * 300]
    expected = np.array([token_states(text)[1] for text in texts])
    found = sk.EmbeddingKernel(folder).embed(texts)
    np.testing.assert_allclose(found * np.linalg.norm(expected, axis=1)[:, None], expected, 1e-5)


def test_the_end_of_a_long_text_counts(folder):
    halves = "cat " * 200, "bus " * 200
    expected = sum(token_states(f"query {half}").mean(0) for half in halves)
    assert_vector(folder, "".join(halves), expected, prefix="query ")


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("sentence_bert_config.json", "max_seq_length"),
        ("tokenizer_config.json", "model_max_length"),
    ],
)
def test_the_models_length_is_the_window(name, key, folder):
    write_modules(folder, Transformer="")
    write(folder / name, {key: 3})
    first, second = token_states("van dog").mean(0), token_states("bus car").mean(0)
    with pytest.warns(UserWarning, match="read in windows"):
        assert_vector(folder, "van dog bus car", first + second)
    with pytest.warns(UserWarning, match="first 3 tokens"):
        assert_vector(folder, "van dog bus car", first, max_tokens=50)


@pytest.mark.parametrize("name", ["table.bin", "w" * 130])
def test_external_weights_are_in_the_digest(name, tmp_path):
    one, other = (write_encoder(tmp_path / str(i), seed=i, weights=name) for i in range(2))
    model = sk.KernelSVC(sk.EmbeddingKernel(one)).fit(["cat", "bus"], [0, 1])
    assert_vector(other, "cat", token_states("cat", 1).mean(0))
    shutil.copy(other / "onnx" / name, one / "onnx")
    with pytest.raises(ValueError, match="have changed"):
        model.predict(["dog"])


def test_a_model_with_digest_1_reads_the_files_as_when_it_was_fitted(tmp_path):
    write(write_encoder(tmp_path, with_head=True) / POOLING, {"pooling_mode": "lasttoken"})
    write_modules(tmp_path, Dense="2_Dense")
    write(tmp_path / "sentence_bert_config.json", {"do_lower_case": True, "max_seq_length": 3})
    contents = [(tmp_path / n).read_bytes() for n in ("onnx/model.onnx", "tokenizer.json", POOLING)]
    hashes = b"".join(hashlib.sha256(content).digest() for content in [*contents, b""])
    fitted = sk.EmbeddingKernel(tmp_path, max_tokens=256)
    fitted.digest_ = hashlib.sha256(hashes).hexdigest()
    mean = token_states("CAT dog van").mean(0)
    np.testing.assert_allclose(fitted.embed(["CAT dog van"])[0] * np.linalg.norm(mean), mean, 1e-5)


def test_a_stored_model_finds_a_relative_folder(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = sk.KernelSVC(sk.EmbeddingKernel("encoder")).fit(["cat", "bus"], [0, 1])
    sk.save(model, tmp_path / "model")
    monkeypatch.chdir(write_encoder(tmp_path / "elsewhere" / "encoder", seed=3).parent)
    for loaded in sk.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert loaded.predict(["van", "dog"]).tolist() == [1, 0]
    (tmp_path / "moved").mkdir()
    monkeypatch.chdir(tmp_path / "moved")
    folder.rename("other")
    with pytest.raises(FileNotFoundError, match="encoder is missing"):
        model.predict(["van"])
    (tmp_path / "moved" / "other").rename("encoder")
    assert model.predict(["van"]).tolist() == [1]


def test_telemetry_is_off_before_a_library_is_imported(monkeypatch):
    names = "ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY"
    for name in names:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(
        model_files, "import_module", lambda _: [os.environ.get(name) for name in names]
    )
    assert model_files.import_extra("onnxruntime") == ["1", "1"]


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A local Hub with one model. Like many mirrors, it says no more than 404 of a missing file."""
    served = write_encoder(tmp_path / "served", weights="table.bin")
    write(served / POOLING, {"pooling_mode": "max"})

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            name = self.path.split("/", 5)[-1]
            server.asked.append(name)
            status = 503 if name in server.failing else 200 if (served / name).is_file() else 404
            body = (served / name).read_bytes() if status == 200 else b""
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            if body:
                self.send_header("X-Repo-Commit", "5" * 40)
                self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.asked, server.failing = [], []
    download = huggingface_hub.hf_hub_download
    endpoint = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(
        huggingface_hub, "hf_hub_download", lambda *a, **k: download(*a, **k, endpoint=endpoint)
    )
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(model_files, "_download", model_files._download.__wrapped__)
    monkeypatch.setattr("time.sleep", lambda _: None)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_a_downloaded_encoder_needs_no_hub(mirror, tmp_path):
    assert_vector("tiny/encoder", "cat", token_states("cat").max(0))
    assert "onnx/table.bin" in mirror.asked
    mirror.asked.clear()
    assert_vector("tiny/encoder", TEXT, token_states(TEXT).max(0))
    assert mirror.asked == []
    [snapshot] = tmp_path.glob("cache/*/snapshots/*")
    assert_vector(snapshot, "dog", token_states("dog").max(0))


def test_a_failing_hub_does_not_change_the_pooling(mirror):
    mirror.failing.append(POOLING)
    with pytest.raises(FileNotFoundError, match=f"Cannot look up {POOLING}"):
        sk.EmbeddingKernel("tiny/encoder").embed([TEXT])
    mirror.failing.clear()
    assert_vector("tiny/encoder", TEXT, token_states(TEXT).max(0))


def test_an_unknown_pooling_flag_is_refused(folder):
    write(folder / POOLING, {"pooling_mode_mean_tokens": False, "pooling_mode_attention": True})
    with pytest.raises(ValueError, match="pooling_mode_attention"):
        sk.EmbeddingKernel(folder).embed([TEXT])
