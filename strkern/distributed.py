"""Training, Gram matrices and searches, on Dask's local scheduler or on the current ``Client``.

Each block is one task on one thread, so Dask alone decides how many cores are busy. Of a symmetric
matrix only the blocks on and below the diagonal are computed.
"""

import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import closing
from functools import partial
from itertools import chain, islice, product
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike
from sklearn.base import clone

from ._blocks.fit import fit_in_blocks
from ._blocks.stores import ClusterStore, DiskStore
from ._core.gram.output import check_dtype, check_samples
from ._core.kernel import Kernel, check_kernel
from ._core.runtime import Floats, PathLike, open_job, spans
from ._core.runtime.atomic import naming
from ._core.runtime.machine import available_memory
from ._core.runtime.parameters import check_whole
from ._core.samples import Samples, Schema, as_array, describe
from ._learners.classifier import KernelClassifier
from ._learners.regressor import KernelRegressor
from ._readers.dataset import rows_of
from ._search.index import Matches
from ._search.neighbors import KernelNeighbors, split_search
from ._storage.fingerprint import identify
from ._storage.resumable import ResumableMatrix

try:
    import dask.array
    import dask.threaded
    from dask.base import get_scheduler
    from dask.delayed import delayed
except ImportError as error:
    raise ImportError(
        'strkern.distributed needs Dask: pip install "strkern[distributed]"'
    ) from error

__all__ = ["fit", "gram", "search", "write_gram"]

MAX_BLOCKS = 10**7
Model = TypeVar("Model", KernelClassifier, KernelRegressor)


class _Chunk:
    """Some samples, in a wrapper that Dask does not search for its keys."""

    def __init__(self, samples: Samples, argument: str, span: slice) -> None:
        self.data, self.argument, self.start = samples.take(span).data, argument, span.start

    def samples(self) -> Samples:
        return Samples(self.data, lambda i: f"{self.argument}[{self.start + i}]")


def _block(kernel: Kernel, dtype: Any, rows: _Chunk, columns: _Chunk | None = None) -> Floats:
    others = None if columns is None else columns.samples()
    return kernel(rows.samples(), others, dtype=dtype, n_threads=1, progress=False)


class _Plan:
    """A matrix as a graph of tasks. The kernel and the chunks are in it, to outlive any worker."""

    def __init__(self, kernel: Kernel, X: Any, Y: Any, block_size: int, dtype: DTypeLike) -> None:
        check_kernel("kernel", kernel)
        self.kernel, self.dtype = clone(kernel), check_dtype(dtype)
        self.size, self.is_symmetric = check_whole("block_size", block_size, 1), Y is None or Y is X
        self.rows = self._cut(X, "X")
        self.columns = self.rows if self.is_symmetric else self._cut(Y, "Y")
        if len(self.rows) * len(self.columns) > MAX_BLOCKS:
            raise ValueError(f"That is over the limit of {MAX_BLOCKS:,} blocks. Raise block_size")
        self.sizes = [[len(c.samples()) for c in side] for side in (self.rows, self.columns)]
        self.name = f"strkern-{uuid.uuid4().hex}"
        self.blocks = list(product(range(len(self.rows)), range(len(self.columns))))
        if self.is_symmetric:
            # A progress file numbers the blocks in this order: by their distance from the diagonal.
            lower = ((i, j) for i, j in self.blocks if j <= i)
            self.blocks = sorted(lower, key=lambda block: block[0] - block[1])

    def _cut(self, X: Any, argument: str) -> list[_Chunk]:
        samples = Samples.of(X, argument)
        parts = spans(len(samples), self.size) or [slice(0, 0)]
        return [_Chunk(samples, argument, span) for span in parts]

    def chunks_of(self, i: int, j: int) -> list[_Chunk]:
        return [self.rows[i]] if self.is_symmetric and i == j else [self.rows[i], self.columns[j]]

    def graph(self, blocks: list[tuple[int, int]]) -> dict[Any, Any]:
        def key(chunk: _Chunk) -> tuple[str, int]:
            return f"{chunk.argument}-{self.name}", chunk.start

        kernel = f"kernel-{self.name}"
        graph: dict[Any, Any] = {key(chunk): chunk for chunk in (*self.rows, *self.columns)}
        graph[kernel] = (partial(clone, self.kernel),)
        for i, j in blocks:
            graph[self.name, i, j] = (_block, kernel, self.dtype, *map(key, self.chunks_of(i, j)))
        return graph


def gram(
    kernel: Kernel, X: Any, Y: Any = None, *, block_size: int = 4096, dtype: DTypeLike = np.float64
) -> Any:
    """Return ``kernel(X, Y)`` as a lazy Dask array.

    Parameters
    ----------
    kernel : Kernel
        The kernel, which is copied.
    X : samples
        The samples of the rows, in any container that a kernel's call takes.
    Y : samples, optional
        The samples of the columns. By default ``X``, and only one triangle is computed.
    block_size : int
        The rows and columns of a block, at least 1. Each block is one task, and a matrix may have
        up to 10⁷ blocks.
    dtype : float64 or float32
        The type of the stored values. Sums always run in float64.

    Returns
    -------
    dask.array.Array of shape (len(X), len(Y))
        The matrix, in square blocks that are computed when they are asked for.

    Examples
    --------
    >>> from strkern import SpectrumKernel, distributed
    >>> distributed.gram(SpectrumKernel(1), ["a", "b", "a"], block_size=2)[2].compute().tolist()
    [1.0, 0.0, 1.0]
    """
    plan = _Plan(kernel, X, Y, block_size, dtype)
    graph = plan.graph(plan.blocks)
    for i, j in plan.blocks if plan.is_symmetric else ():
        graph.setdefault(
            (plan.name, j, i), (np.ascontiguousarray, (np.transpose, (plan.name, i, j)))
        )
    return dask.array.Array(graph, plan.name, tuple(map(tuple, plan.sizes)), plan.dtype)


def write_gram(
    kernel: Kernel,
    X: Any,
    Y: Any = None,
    *,
    path: PathLike,
    block_size: int = 4096,
    dtype: DTypeLike = np.float64,
    progress: bool | None = None,
) -> None:
    """Compute ``kernel(X, Y)`` into a ``.npy`` file, which appears only when it is whole.

    This process writes the blocks, so the workers need no shared disk. After a crash, the same call
    computes only the blocks that are missing; one with another kernel or other samples raises
    ``ValueError``. So does one that holds an object which cannot be compared with the first call's,
    such as an open file.

    Parameters
    ----------
    kernel : Kernel
        The kernel, which is copied.
    X : samples
        The samples of the rows, as for `gram`.
    Y : samples, optional
        The samples of the columns. By default ``X``, and only one triangle is computed.
    path : str or path
        The file to write. Open it with ``numpy.load(path, mmap_mode="r")``.
    block_size : int
        The rows and columns of a block, as for `gram`.
    dtype : float64 or float32
        The type of the stored values. Sums always run in float64.
    progress : bool, optional
        Whether to show a progress bar. By default one shows after two seconds, on a terminal or in
        a notebook.
    """
    plan = _Plan(kernel, X, Y, block_size, dtype)
    sides = plan.rows, [] if plan.is_symmetric else plan.columns
    # A bad sample is refused before any file is made.
    with open_job(progress=False) as job:
        for chunk in chain(*sides):
            check_samples(plan.kernel._matrix, chunk.samples(), job)
    shape = sum(plan.sizes[0]), sum(plan.sizes[1])
    digests, unknown = identify(plan.kernel, [[chunk.data for chunk in side] for side in sides])
    identity = {**digests, "block_size": plan.size}
    with naming(path):
        file = ResumableMatrix(path, (shape, plan.dtype, len(plan.blocks)), identity, unknown)
    numbers = {plan.blocks[number]: number for number in sorted(file.missing)}

    with closing(file), open_job(progress=progress) as job:

        def store(i: int, j: int, values: Floats) -> None:
            pieces = [(i * plan.size, j * plan.size, values)]
            if plan.is_symmetric and i != j:
                pieces.append((j * plan.size, i * plan.size, values.T))
            with naming(path):
                file.write(numbers[i, j], pieces)
            job.done = 1 - len(file.missing) / len(plan.blocks)
            job.check_in()

        if client := _client():
            _run_on_cluster(client, plan, list(numbers), store)
        else:
            _run_locally(get_scheduler() or dask.threaded.get, plan, list(numbers), store)
        with naming(path):
            file.finish()


def search(
    index: KernelNeighbors,
    Z: Any = None,
    *,
    k: int | None = 10,
    min_score: float = 0.0,
    blocks: Any = None,
    block_size: int = 4096,
) -> Matches:
    """Return what ``index.search`` does, with a task for each `block_size` queries.

    Each worker of a cluster gets the fitted samples once, and builds its own index from them.

    Parameters
    ----------
    index : KernelNeighbors
        The fitted index to search.
    Z : samples, optional
        The queries. Without them, each fitted sample is searched among the others.
    k : int or None
        The most matches for a query, at least 1. None is all of them.
    min_score : float
        The least score of a match, at least 0.
    blocks : list, Series, array or DataFrame, optional
        A key for each of ``Z``, if the index was fitted with keys.
    block_size : int
        The queries in one task, at least 1.

    Returns
    -------
    Matches
        The arrays ``query``, ``match`` and ``score``, with each query's best match first.

    Examples
    --------
    >>> from strkern import KernelNeighbors, distributed
    >>> index = KernelNeighbors().fit(["Acme Corp.", "Initech", "ACME corp"])
    >>> distributed.search(index, min_score=0.9, block_size=2).match.tolist()
    [2, 0]
    """
    if not isinstance(index, KernelNeighbors):
        raise TypeError(f"index is {describe(index)}; expected a fitted KernelNeighbors")
    tasks = split_search(index, Z, k, min_score, blocks, check_whole("block_size", block_size, 1))
    name = f"strkern-{uuid.uuid4().hex}"
    graph: dict[Any, Any] = {(name, i): (task, f"index-{name}") for i, task in enumerate(tasks)}
    get = get_scheduler() or dask.threaded.get
    parts = get({**graph, f"index-{name}": index}, list(graph))
    return Matches(*map(np.concatenate, zip(*parts, strict=True)))


def fit(model: Model, X: Any, y: Any) -> Model:
    """Fit a classifier or regressor on samples that need not fit in one process.

    On a cluster, the blocks of samples lie on its workers. With any other scheduler, they lie in a
    temporary folder. The model keeps as many of the most frequent n-grams as memory allows.

    Parameters
    ----------
    model : KernelClassifier or KernelRegressor
        Its kernel must be one that ``compact`` takes.
    X : Dask series, frame or bag
        The training samples, in any order.
    y : Dask series, frame or bag
        Their labels or targets, in partitions of the same sizes.

    Returns
    -------
    model
        The same model, fitted. It has no samples, as if it had been saved and loaded.

    Examples
    --------
    >>> from dask.bag import from_sequence
    >>> from strkern import KernelClassifier, distributed
    >>> X = from_sequence(["win a prize", "see you at noon"])
    >>> model = distributed.fit(KernelClassifier(), X, from_sequence(["spam", "ham"]))
    >>> model.predict(["You win prizes"]).tolist()
    ['spam']
    """
    if not isinstance(model, KernelClassifier | KernelRegressor):
        raise TypeError(f"model is {describe(model)}; expected KernelClassifier or KernelRegressor")
    for name, argument in ("X", X), ("y", y):
        if not hasattr(argument, "npartitions"):
            raise TypeError(f"{name} is {describe(argument)}; expected a Dask series, frame or bag")
    if X.npartitions != y.npartitions:
        raise ValueError("X and y have unequally many partitions. Take both from one frame or bag")
    parts = list(map(delayed(_rows), X.to_delayed(), y.to_delayed()))
    # The rows are dicts, which cannot say that a column of numbers holds categories.
    dtypes = dict(X.dtypes) if hasattr(X, "columns") else {}
    categorical = {name for name in dtypes if dtypes[name] == "category"}
    schema = Schema(list(dtypes), categorical) if categorical else None
    if client := _client():
        store = ClusterStore(client)
        fit_in_blocks(model, client.compute(parts), store, store.memory, schema)
        return model
    with TemporaryDirectory(prefix="strkern-") as folder:
        disk = DiskStore(folder, model.n_threads)
        batches = [disk.keep(part.compute()) for part in parts]
        fit_in_blocks(model, batches, disk, available_memory(), schema)
    return model


def _rows(X: Any, y: Any) -> list[tuple[Any, Any]]:
    part = Samples.of(X)
    columns = {name: part.column(name).data for name in getattr(X, "columns", ())}
    samples = rows_of(columns) if columns else part.objects()
    labels = as_array(y, "y")
    labels = np.asarray(labels).tolist() if hasattr(labels, "__array__") else list(labels)
    if len(samples) != len(labels):
        raise ValueError(f"A partition of X has {len(samples)} samples, and of y {len(labels)}")
    return list(zip(samples, labels, strict=True))


def _client() -> Any:
    client = getattr(get_scheduler(), "__self__", None)
    return client if hasattr(client, "submit") else None


def _run_locally(
    get: Callable[..., Any], plan: _Plan, blocks: list[tuple[int, int]], store: Callable[..., None]
) -> None:
    def after_task(key: Any, values: Any, *_: Any) -> None:
        if isinstance(key, tuple) and key[0] == plan.name:
            store(*key[1:], values)

    # Dask would keep the blocks if they were what is asked for.
    ends = {(f"stored-{plan.name}", *block): (len, (plan.name, *block)) for block in blocks}
    # Registered callbacks are process-wide, and another thread's computation can take them away.
    callbacks = [(None, None, None, after_task, None)]
    get(plan.graph(blocks) | ends, list(ends), optimize_graph=False, callbacks=callbacks)


def _run_on_cluster(
    client: Any, plan: _Plan, blocks: list[tuple[int, int]], store: Callable[..., None]
) -> None:
    """Only a few blocks a thread are under way, or a slow disk would let them fill the workers."""
    from distributed import as_completed

    kernel = client.submit(partial(clone, plan.kernel), key=f"kernel-{plan.name}")
    waiting, running = iter(blocks), as_completed()
    try:
        while True:
            room = 2 * sum(client.nthreads().values()) + 1 - running.count()
            for block in islice(waiting, max(room, 0)):
                chunks, key = plan.chunks_of(*block), (plan.name, *block)
                running.add(client.submit(_block, kernel, plan.dtype, *chunks, key=key))
            if running.is_empty():
                return
            future = next(running)
            store(*future.key[1:], future.result())
            future.release()
    except CancelledError as error:
        error.add_note("The cluster dropped the work. Call write_gram again to resume.")
        raise
    finally:
        if client.status == "running":
            client.cancel(kernel)
