import cmath
import errno
import math
import os
import re
import signal
import subprocess
import sys
from collections import defaultdict

import dask
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from filelock import FileLock
from sklearn.feature_extraction.text import CountVectorizer
from support import STORED, random_texts, random_trees

import strkern as sk
from strkern import distributed

TEXTS = random_texts(50, 30)
KERNEL = sk.SubstringKernel()


@pytest.fixture(scope="module")
def cluster():
    # Even with no dashboard, the scheduler would take one fixed port that another test may hold.
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        yield client


@pytest.fixture
def path(tmp_path):
    return tmp_path / "gram.npy"


def check_both_ways(path):
    table = pd.DataFrame({"text": TEXTS, "tree": random_trees(50)})
    kernel = KERNEL.on("text") + sk.SubsetTreeKernel().on("tree")
    for X, Y in (table, None), (table[:20], table), (table[:0], table):
        lazy = distributed.gram(kernel, X, Y, block_size=16, dtype=np.float32)
        distributed.write_gram(kernel, X, Y, path=path, block_size=16, dtype=np.float32)
        for gram in lazy.compute(), np.load(path):
            assert gram.dtype == np.float32
            np.testing.assert_allclose(gram, kernel(X, Y), atol=1e-6)
            assert Y is not None or (gram == gram.T).all()
    assert list(path.parent.iterdir()) == [path]


def test_on_the_local_scheduler(path):
    check_both_ways(path)


def test_on_a_cluster(client, path):
    check_both_ways(path)
    with pytest.raises(TypeError, match=r"X\[50\]"):
        distributed.gram(KERNEL, [*TEXTS, None], block_size=16).compute()


def test_it_is_lazy_and_uses_the_symmetry():
    calls = []
    lazy = distributed.gram(
        sk.FunctionKernel(lambda *_: calls.append(1) or 1), range(9), block_size=2
    )
    assert not calls
    assert lazy.sum().compute() == 81
    assert len(calls) == 45


@pytest.mark.parametrize("writes", [False, True])
@pytest.mark.skipif(sys.platform == "win32", reason="needs signal.pause")
def test_a_worker_is_killed_midway(client, path, writes):
    mark = path.with_name("killed")

    def product(x, z):
        if (x, z) == (9, 4) and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGTERM)
            signal.pause()
        return x * z

    arguments = sk.FunctionKernel(product), range(12)
    if writes:
        distributed.write_gram(*arguments, path=path, block_size=3)
    gram = np.load(path) if writes else distributed.gram(*arguments, block_size=3).compute()
    assert mark.exists()
    assert (gram == np.outer(range(12), range(12))).all()


SCRIPT = """
import os, sys
from distributed import Client
import strkern
from strkern._storage.resumable import ResumableMatrix

address, path, n_blocks = sys.argv[1:]
write, written = ResumableMatrix.write, []

def write_or_die(self, *block):
    if len(written) == int(n_blocks):
        os.kill(os.getpid(), 9)
    written.append(write(self, *block))

ResumableMatrix.write = write_or_die
bags = [set(f"{i} shared") for i in range(12)]
with Client(address):
    strkern.distributed.write_gram(strkern.BagKernel(), bags, path=path, block_size=3)
print(len(written))
"""


def test_a_killed_client_resumes(cluster, path):
    def run(n_blocks):
        command = [sys.executable, "-c", SCRIPT, cluster.scheduler_address, path, str(n_blocks)]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    assert run(4).returncode != 0
    assert not path.exists()
    assert run(99).stdout == "6\n"
    np.testing.assert_allclose(
        np.load(path), sk.BagKernel()([set(f"{i} shared") for i in range(12)])
    )


CALLS = []


def failing(x, z):
    CALLS.append((x, z))
    if len(CALLS) == 20:
        raise KeyboardInterrupt
    return x + z


def test_resuming_needs_the_same_job(path):
    kernel, X = sk.FunctionKernel(failing), list(range(10))
    CALLS.clear()
    with dask.config.set(scheduler="synchronous"), pytest.raises(KeyboardInterrupt):
        distributed.write_gram(kernel, X, path=path, block_size=2)
    others = {"kernel": (2 * kernel, X), "samples": (kernel, X[::-1])}
    for change, arguments in others.items():
        with pytest.raises(ValueError, match=f"different .*{change}.*delete"):
            distributed.write_gram(*arguments, path=path, block_size=2)
    with pytest.raises(ValueError, match="block_size"):
        distributed.write_gram(kernel, X, path=path, block_size=3)
    distributed.write_gram(kernel, X, path=path, block_size=2)
    assert (np.load(path) == np.add.outer(X, X)).all()
    assert len(CALLS) <= 55 + 4  # only the block that failed is done twice


def test_an_unfinished_file_of_an_earlier_release(path):
    for stored in STORED.glob("gram.npy.*"):
        path.with_name(stored.name).write_bytes(stored.read_bytes())
    kernel, X = sk.SpectrumKernel(1, normalize=False), ["a", "ab", "abb"]
    with pytest.raises(ValueError, match="different kernel"):
        distributed.write_gram(KERNEL, X, path=path, block_size=2)
    distributed.write_gram(kernel, X, path=path, block_size=2)
    assert (np.load(path) == kernel(X)).all()


def test_a_full_disk(path):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    # Far above any file that pytest writes meanwhile, and far below the matrix.
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**8, limits[1]))
    try:
        with pytest.raises(OSError, match=r"gram\.npy"):
            distributed.write_gram(KERNEL, ["a"] * 10_000, path=path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not any(path.parent.iterdir())


def test_a_disk_that_fills_midway(path, monkeypatch):
    sync, calls = os.fsync, []

    def sync_until_full(descriptor):
        calls.append(descriptor)
        if len(calls) > 5:
            raise OSError(28, "No space left on device")
        sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync_until_full)
        with pytest.raises(OSError, match=r"No space.*gram\.npy"):
            distributed.write_gram(KERNEL, TEXTS, path=path, block_size=16)
    assert not path.exists()
    distributed.write_gram(KERNEL, TEXTS, path=path, block_size=16)
    np.testing.assert_allclose(np.load(path), KERNEL(TEXTS))


def test_a_bad_sample_leaves_no_files(path):
    with pytest.raises(TypeError, match=r"X\[50\]"):
        distributed.write_gram(KERNEL, [*TEXTS, None], path=path, block_size=16)
    assert not any(path.parent.iterdir())


def test_a_matrix_with_blocks_missing_is_never_published(path):
    def deaf(graph, keys, **_):
        return dask.core.get(graph, keys)

    with dask.config.set(scheduler=deaf), pytest.raises(RuntimeError, match="every block"):
        distributed.write_gram(KERNEL, TEXTS, path=path)
    assert not path.exists()


def test_two_calls_do_not_share_a_file(path):
    def call_again(graph, keys, **_):
        distributed.write_gram(KERNEL, TEXTS, path=path)

    with dask.config.set(scheduler=call_again), pytest.raises(ValueError, match="Another call"):
        distributed.write_gram(KERNEL, TEXTS, path=path)


def test_a_lock_on_the_progress_file_alone_is_respected(path):
    fcntl = pytest.importorskip("fcntl")
    with open(f"{path}.progress", "wb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        with pytest.raises(ValueError, match="Another call"):
            distributed.write_gram(KERNEL, TEXTS, path=path)


def test_the_lock_file_alone_keeps_a_call_out(path):
    with FileLock(f"{path}.lock"), pytest.raises(ValueError, match="Another call"):
        distributed.write_gram(KERNEL, TEXTS, path=path)
    distributed.write_gram(KERNEL, TEXTS, path=path)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_without_flock_a_call_is_kept_out_and_resumed(path, code, monkeypatch):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    def call_again(*_, **__):
        distributed.write_gram(KERNEL, TEXTS, path=path)

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    with dask.config.set(scheduler=call_again), pytest.raises(ValueError, match=r"delete .*\.lock"):
        call_again()
    call_again()
    assert np.allclose(np.load(path), KERNEL(TEXTS))
    assert list(path.parent.iterdir()) == [path]


def begin(kernel, X, path):
    def stop(*_, **__):
        raise KeyboardInterrupt

    with dask.config.set(scheduler=stop), pytest.raises(KeyboardInterrupt):
        distributed.write_gram(kernel, X, path=path)


def holding(value):
    return sk.BagKernel(analyzer=lambda text: [value is None, *text])


def class_with(attribute):
    class Base:
        size = attribute

    class Child(Base):
        pass

    return Child()


@pytest.mark.parametrize(
    ("make", "first", "second"),
    [
        (re.compile, "a", "b"),
        (lambda flags: re.compile("a", flags).findall, 0, re.IGNORECASE),
        (lambda pattern: CountVectorizer(token_pattern=pattern).build_tokenizer(), "a", "b"),
        (lambda module: module.sqrt, math, cmath),
        (defaultdict, int, list),
        (nx.path_graph, 2, 3),
        (class_with, 1, 2),
        (lambda n: class_with(staticmethod(lambda: n)), 1, 2),
        (lambda n: class_with(property(lambda _: n)), 1, 2),
    ],
)
def test_only_an_equal_object_resumes(path, make, first, second):
    begin(holding(make(first)), TEXTS, path)
    with pytest.raises(ValueError, match="begun with a different"):
        distributed.write_gram(holding(make(second)), TEXTS, path=path)
    distributed.write_gram(holding(make(first)), TEXTS, path=path)
    assert path.exists()


class Secretive:
    def __reduce__(self):
        raise RuntimeError


@pytest.mark.parametrize("value", [(c for c in "ab"), memoryview(b"a"), Secretive()])
def test_an_object_that_cannot_be_compared_runs_but_never_resumes(path, value):
    begin(holding(value), TEXTS, path)
    with pytest.raises(ValueError, match=f"{type(value).__name__}, which cannot be compared"):
        distributed.write_gram(holding(value), TEXTS, path=path)
    for file in path.parent.iterdir():
        file.unlink()
    distributed.write_gram(holding(value), TEXTS, path=path)
    np.testing.assert_allclose(np.load(path), holding(value)(TEXTS))


DESCRIBE = """
import dataclasses, functools, re, sys
from strkern._storage.fingerprint import identify
STOP = {"a", "of", "the", "and"}
WEIGHT = int(sys.argv[1])

@dataclasses.dataclass(frozen=True)
class Token:
    text: str

class Split:
    def __call__(self, text):
        return [Token(w) for w in re.split(" ", text) if w not in STOP and w not in {"x", "y"}]

@functools.lru_cache
def same(a, b):
    return sum(WEIGHT for _ in [a] if a == b)

for value in [Split(), Token("a"), dict.fromkeys(STOP), re.compile("a").findall], same:
    digests, unknown = identify(value, [])
    assert not unknown
    print(digests["kernel"] + digests["details"])
"""


def test_a_script_is_recognised_in_another_process():
    def describe(seed, weight):
        command = [sys.executable, "-c", "\n" * seed + DESCRIBE, str(weight)]
        return subprocess.check_output(
            command, env=os.environ | {"PYTHONHASHSEED": str(seed)}
        ).split()

    first, second = describe(1, weight=1), describe(2, weight=2)
    assert first[0] == second[0]
    assert first[1] != second[1]


def check_search():
    keys = [len(text) % 2 for text in TEXTS]
    index = sk.KernelNeighbors().fit(TEXTS, blocks=keys)
    for Z, blocks in (None, None), (TEXTS[:20], keys[:20]), ([], []):
        found = distributed.search(index, Z, k=3, min_score=0.1, blocks=blocks, block_size=7)
        expected = index.search(Z, k=3, min_score=0.1, blocks=blocks)
        assert all(map(np.array_equal, found, expected))
    with pytest.raises(TypeError, match=r"Z\[9\] is None"):
        distributed.search(index, [*TEXTS[:9], None], blocks=keys[:10], block_size=4)


def test_a_search_on_the_local_scheduler():
    check_search()
    with pytest.raises(MemoryError, match="Raise min_score"):
        distributed.search(sk.KernelNeighbors().fit(["the same"] * 200_000), k=None)


def test_a_search_on_a_cluster(client):
    check_search()
