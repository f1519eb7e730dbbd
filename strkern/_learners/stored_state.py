"""What a model stores of itself: by default, no sample but those that its dual terms read."""

from copy import copy
from itertools import compress
from typing import Any

import numpy as np

from .._core.kernel import Kernel, encoders_in
from .._core.samples import Samples
from .._core.samples.tables import only_columns

SAMPLE_STATE = ("support_", "support_samples_", "dual_coef_", "support_classes_")


def without_samples(state: dict[str, Any], kernel: Kernel | None) -> dict[str, Any]:
    """Return a model's state with only what the `kernel` of its dual terms needs of the support."""
    stored = {name: value for name, value in state.items() if name not in SAMPLE_STATE}
    names: dict[str, str] = {}
    if kernel is not None:
        is_weighted = state["weighting_"] and any(each._has_features for each in kernel._summands())
        used = np.flatnonzero(state["dual_coef_"].any(axis=0) | bool(is_weighted))
        support = Samples.of(state["support_samples_"]).take(used)
        support = _hide_encoded_texts(support, kernel, names)
        classes = state["support_classes_"] if is_weighted else None
        coef = np.ascontiguousarray(state["dual_coef_"][:, used])
        stored["_dual"] = only_columns(support.data, kernel._columns), coef, classes
    if encoders_in(state["kernel_"]):
        needed = set() if kernel is None else encoders_in(kernel)
        stored["kernel_"] = _renamed(state["kernel_"], needed, names)
    return stored


def _reads_only_vectors(kernel: Kernel) -> bool:
    parts = getattr(kernel, "_parts", ())
    return kernel._keeps_vectors or (bool(parts) and all(map(_reads_only_vectors, parts)))


def _hide_encoded_texts(support: Samples, kernel: Kernel, names: dict[str, str]) -> Samples:
    """Give a meaningless name to each text of which only the vector is read, and add to `names`."""

    def rename(cells: list[Any]) -> list[Any]:
        return [names.setdefault(text, f"\0{len(names)}") if text.strip() else "" for text in cells]

    others = [each for each in kernel._summands() if not _reads_only_vectors(each)]
    if kernel._columns is None:
        is_encoded = not others and kernel._reads == "text"
        return Samples.of(rename(support.objects())) if is_encoded else support
    read = {name for each in others for name in each._columns or ()}
    if read >= kernel._columns.keys() or not all(isinstance(name, str) for name in kernel._columns):
        return support
    columns = {name: support.column(name).data for name in kernel._columns}
    cells = [cells if name in read else rename(cells) for name, cells in columns.items()]
    return Samples.of([dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)])


def _renamed(kernel: Any, needed: set[Kernel], names: dict[str, str]) -> Any:
    """Return a copy in which only the `needed` encoders keep vectors, under those names."""
    twin = copy(kernel)
    for name, part in vars(kernel).items():
        if isinstance(part, Kernel):
            setattr(twin, name, _renamed(part, needed, names))
    if hasattr(kernel, "texts_"):
        is_kept = [kernel in needed and (not names or text in names) for text in kernel.texts_]
        twin.texts_ = [names.get(text, text) for text in compress(kernel.texts_, is_kept)]
        twin.vectors_ = kernel.vectors_[is_kept]
    return twin
