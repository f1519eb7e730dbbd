"""Splits a file's samples for cross-validation."""

from argparse import Namespace
from collections import Counter
from typing import Any, TypeAlias

from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from .._core.runtime.types import Integers
from .._readers.datafile import DataFile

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
    return folds
