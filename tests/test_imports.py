"""A name imports only what it needs."""

import subprocess
import sys

import pytest

import strkern

SCIENTIFIC = {"sklearn", "scipy"}
SLOW = {"joblib", "psutil", "importlib.metadata", "multiprocessing", "zipfile", "tqdm"}


def modules_after(code):
    """Those that the code adds to what a new interpreter has."""
    script = f"import sys; old = set(sys.modules); {code}; print(*set(sys.modules) - old)"
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    return set(output.splitlines()[-1].split())


def test_the_package_offers_all_of_the_api():
    assert {"KernelClassifier", "Tree", "load"} <= set(strkern.__all__)
    assert set(dir(strkern)) == {*strkern.__all__, "__version__"}
    assert [getattr(strkern, name).__name__ for name in strkern.__all__] == strkern.__all__


def test_an_unknown_name():
    with pytest.raises(AttributeError, match="'strkern' has no attribute 'Kernal'"):
        strkern.Kernal  # noqa: B018


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    path = tmp_path_factory.mktemp("imports") / "small.strkern"
    model = strkern.KernelClassifier().fit(["a cat", "a cat!", "the dog", "the dog!"], [0, 0, 1, 1])
    strkern.save(model.compact(), path)
    return str(path)


def test_a_compact_model_needs_only_numpy(small):
    modules = modules_after(f"import strkern; strkern.load({small!r}).predict(['a cat'])")
    assert "numpy" in modules
    assert not modules & (SCIENTIFIC | SLOW)


def test_the_command_predicts_without_scikit_learn(small, tmp_path):
    (tmp_path / "new.txt").write_text("a cat\nthe dog\n")
    arguments = ["predict", small, str(tmp_path / "new.txt"), "--ids", "--probabilities"]
    modules = modules_after(f"from strkern._cli import main; assert main({arguments!r}) == 0")
    assert "numpy" in modules
    assert not modules & SCIENTIFIC
