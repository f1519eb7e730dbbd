import io

import numpy as np
import pytest

import strkern
from strkern._model import MAGIC

TEXTS = ["win a free prize", "claim your free cash", "lunch at noon?", "see you at noon"]
LABELS = ["spam", "spam", "ham", "ham"]


class Pipe(io.RawIOBase):
    """Cannot seek, and moves a few bytes a call."""

    def __init__(self):
        self.held = bytearray()

    def readable(self):
        return True

    def writable(self):
        return True

    def write(self, data):
        self.held += data[:50]
        return min(len(data), 50)

    def readinto(self, buffer):
        n = min(len(buffer), len(self.held), 50)
        buffer[:n] = self.held[:n]
        del self.held[:n]
        return n


@pytest.fixture(scope="module", params=["full", "compact"])
def model(request):
    full = strkern.KernelClassifier().fit(TEXTS, LABELS)
    return full.compact() if request.param == "compact" else full


def assert_same(loaded, model):
    assert type(loaded) is type(model)
    np.testing.assert_allclose(loaded.decision_function(TEXTS), model.decision_function(TEXTS))


def test_a_stream_that_cannot_seek(model):
    pipe = Pipe()
    strkern.save(model, pipe)
    assert_same(strkern.load(pipe), model)
    assert not pipe.closed


def test_a_file_object_is_used_from_its_position(model, tmp_path):
    file = io.BytesIO()
    file.write(b"header")
    strkern.save(model, file)
    file.seek(len(b"header"))
    assert_same(strkern.load(file), model)
    strkern.save(model, tmp_path / "model")
    assert file.getvalue() == b"header" + (tmp_path / "model").read_bytes()


def test_text_mode_is_refused(model, tmp_path):
    path = tmp_path / "model"
    with path.open("w") as file, pytest.raises(TypeError, match=r"model is open in text.*'wb'"):
        strkern.save(model, file)
    strkern.save(model, path)
    with path.open() as file, pytest.raises(TypeError, match=r"model is open in text.*'rb'"):
        strkern.load(file)


def test_a_file_cut_in_half_is_named(model, tmp_path):
    path = tmp_path / "half"
    strkern.save(model, path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with path.open("rb") as file, pytest.raises(ValueError, match="half"):
        strkern.load(file)


@pytest.mark.parametrize("length", range(len(MAGIC)))
def test_less_than_the_magic_is_truncated(length):
    with pytest.raises(ValueError, match="The file is truncated"):
        strkern.load(io.BytesIO(MAGIC[:length]))


def test_a_refused_model_writes_nothing():
    file = io.BytesIO()
    with pytest.raises(ValueError, match="Use pickle"):
        strkern.save(strkern.BagKernel(analyzer=str.split), file)
    assert file.getvalue() == b""


def test_neither_a_path_nor_a_file():
    with pytest.raises(TypeError, match="a path or a binary file object; got NoneType"):
        strkern.load(None)
