"""Splits a file's samples for cross-validation."""

from argparse import Namespace
from collections import Counter
from typing import Any, TypeAlias

from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from .._core.runtime.text import counted
from .._core.runtime.types import Integers
from .._readers.datafile import DataFile
from . import tell

# For each fold, the samples to train on and those to predict.
Folds: TypeAlias = list[tuple[Integers, Integers]]


def split(arguments: Namespace, file: DataFile, targets: list[Any]) -> Folds:
    """Stratified, unless the targets are numbers or lists."""
    n_folds, groups, are_classes = arguments.folds or 5, None, isinstance(targets[0], str)
    if are_classes and max(Counter(targets).values()) < n_folds:
        raise ValueError(
            f"{file.name}: no class has the {n_folds} samples that {n_folds} folds need. Lower "
            "--folds, or check --label-column"
        )
    if len(targets) < n_folds:
        raise ValueError(f"{file.name} has fewer samples than the {n_folds} folds; lower --folds")
    if arguments.group:
        groups = [str(cell).strip() for cell in file.column(arguments.group, "group")]
        if len(set(groups)) < n_folds:
            raise ValueError(f"{file.name} has only {len(set(groups))} groups; lower --folds")
    plain, grouped = (StratifiedKFold, StratifiedGroupKFold) if are_classes else (KFold, GroupKFold)
    splitter = (grouped if groups else plain)(n_folds, shuffle=True, random_state=arguments.seed)
    splits = splitter.split(range(len(targets)), targets if are_classes else None, groups)
    folds = [fold for fold in splits if len(fold[1])]
    if are_classes and any(len({targets[i] for i in known}) < 2 for known, _ in folds):
        raise ValueError(f"{file.name}: some fold would train on one class. Use --test")
    if are_classes:
        _warn_of_small_classes(file, targets, n_folds)
    return folds


def _warn_of_small_classes(file: DataFile, labels: list[str], n_folds: int) -> None:
    sizes = Counter(labels)
    if small := [label for label, size in sizes.items() if size < n_folds]:
        label = min(small, key=sizes.__getitem__)
        others = f" In all, {len(small):,} classes have too few." if len(small) > 1 else ""
        tell(
            f"warning: {file.table.place(labels.index(label))}: the class {label[:40]!r} has only "
            f"{counted(sizes[label], 'sample')}, fewer than the {n_folds} folds.{others} Check the "
            "label's spelling, or add samples"
        )
