"""What ``strkern train`` does with files that are too large to fit in memory, or for a cluster."""

import os
import pickle
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, compress
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from .._blocks.fit import fit_in_blocks, max_ngrams
from .._blocks.stores import ClusterStore, DiskStore
from .._core.runtime.machine import available_memory, pause_collection
from .._core.samples import Samples
from .._readers.datafile import DataFile
from .._readers.joined import check_agreement, join
from .._readers.labels import classes_in, spelled_as
from . import tell
from .arguments import given_flags
from .cells import holds_magnitudes, is_blank, read_column
from .inputs import as_samples, open_batches, samples_in
from .kernels import is_semantic, is_table, specs_of
from .learners import model_and_samples
from .targets import (
    as_lists,
    check_classes,
    corrections,
    has_several,
    labels_of,
    numbers_of,
    row_hashes,
)

# Measured peaks of a fit in memory: of the libraries, and for each byte of text.
_BASE_BYTES = 400e6
_BYTES_PER_BYTE = 70
_USUAL_COMPRESSION = 5
_BATCHES_TO_REFIT_ON = 2


def needs_blocks(arguments: Namespace) -> bool:
    """Without --memory or --scheduler, only the default kernel's models are trained in blocks."""
    size = sum(
        os.path.getsize(path) * _USUAL_COMPRESSION ** path.endswith((".gz", ".parquet"))
        for path in filter(os.path.isfile, arguments.train)
    )
    is_large = _BASE_BYTES + _BYTES_PER_BYTE * size > (arguments.memory or available_memory())
    is_linear = arguments.learner not in ("svm", "perceptron") and not is_semantic(arguments)
    can_use_blocks = is_linear and not arguments.keep_samples
    if not (flags := given_flags(arguments, "memory", "scheduler")):
        return is_large and can_use_blocks and not (specs_of(arguments) or arguments.pair)
    if not can_use_blocks:
        raise ValueError(f"{flags[0]} is not for --keep-samples, semantic, svm or perceptron")
    arguments.learner = arguments.learner or "classifier"
    return is_large or bool(arguments.scheduler) or not all(map(os.path.isfile, arguments.train))


def train_in_blocks(arguments: Namespace) -> tuple[Any, DataFile, list[Any]]:
    """Return the fitted model, the first batch, and some samples for `compact` to refit on."""
    memory = arguments.memory or available_memory()
    with ExitStack() as stack:
        client = arguments.scheduler and stack.enter_context(_connect(arguments.scheduler))
        folder = stack.enter_context(TemporaryDirectory(prefix="strkern-"))
        disk = DiskStore(folder, arguments.threads)
        files = _files(arguments)
        if (first := next(files, None)) is None:
            raise ValueError(f"{arguments.train[0]} has no samples")
        model, samples = model_and_samples(first, arguments)
        tell(f"training in blocks, which lie in {folder}")
        kinds = dict.fromkeys(samples.data[0], "")
        batches = []
        hashes = []
        classes: set[str] = set()
        is_multilabel = False
        for file in chain([first], files):
            check_agreement(first, file)
            if is_table(arguments):
                samples = _table_samples(file, kinds)
            else:
                samples = samples_in(file, model.kernel)
            labels: list[Any] = numbers_of(file) if is_regressor(model) else labels_of(file)
            if not is_regressor(model):
                is_multilabel |= has_several(labels)
                with pause_collection():
                    labels = spelled_as(as_lists(labels), classes)
                classes |= classes_in(labels)
            if not client:
                max_ngrams(memory, len(classes) or 1)  # raises if the weights cannot fit
            batches.append(disk.keep(list(zip(samples.data, labels, strict=True))))
            hashes.append(row_hashes(file, samples, labels))
        if classes and not is_multilabel:
            check_classes(first, sorted(classes), sum(each.shape[1] for each in hashes))
        step = len(batches) // _BATCHES_TO_REFIT_ON + 1
        batches = list(_without_corrected(batches, hashes, disk))
        if not client:
            fit_in_blocks(model, batches, disk, memory)
        else:
            cluster = ClusterStore(client)
            # As bytes, in which Dask does not search for its keys.
            sent = [cluster.submit(pickle.loads, pickle.dumps(disk.result(b))) for b in batches]
            fit_in_blocks(model, sent, cluster, arguments.memory or cluster.memory)
        to_refit_on = batches if arguments.max_bytes else []
        return model, first, [row for each in to_refit_on for row, _ in disk.result(each)[::step]]


def _files(arguments: Namespace) -> Iterator[DataFile]:
    expected = [spec.column for spec in specs_of(arguments) if spec.column]
    for path in arguments.train:
        for file in open_batches(path, arguments, expected):
            yield join([file], names_are_classes=len(arguments.train) > 1)


def _table_samples(file: DataFile, kinds: dict[str, str]) -> Samples:
    """Read a batch. Each column's entry in `kinds` is set by the first batch that fills a cell."""
    for name, kind in kinds.items():
        if not kind and not is_blank(file, name):
            kinds[name] = "number" if holds_magnitudes(file, name) else "category"
    return as_samples(file, {n: read_column(file, n, kinds[n] or "number") for n in kinds})


def _without_corrected(batches: list[Any], hashes: list[Any], disk: DiskStore) -> Iterator[Any]:
    stops = np.cumsum([each.shape[1] for each in hashes])
    _, lasts = corrections(np.hstack(hashes))
    hashes.clear()
    by_batch = np.split(lasts == np.arange(len(lasts)), stops[:-1])
    for batch, is_kept in zip(batches, by_batch, strict=True):
        yield batch if is_kept.all() else disk.keep(list(compress(disk.result(batch), is_kept)))


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise ImportError("--scheduler needs Dask: pip install 'strkern[distributed]'") from error
    return Client(address)
