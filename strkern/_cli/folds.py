"""Splits a file's samples for cross-validation."""

import heapq
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from .._core.runtime.text import counted
from .._core.runtime.types import Integers
from .._core.samples.containers import Samples
from .._core.samples.folding import fold
from .._readers.datafile import DataFile
from . import tell

# For each fold, the samples to train on and those to predict.
Folds: TypeAlias = list[tuple[Integers, Integers]]


def split(arguments: Namespace, file: DataFile, samples: Samples, targets: list[Any]) -> Folds:
    """Return folds that keep copies together, stratified if each sample has one class."""
    n_folds, groups, are_classes = arguments.folds or 5, None, isinstance(targets[0], str)
    if are_classes and max(Counter(targets).values()) < n_folds:
        problem = f"no class has the {n_folds} samples that {n_folds} folds need"
        raise ValueError(f"{file.name}: {problem}. Lower --folds, or check --label-column")
    if len(targets) < n_folds:
        raise ValueError(f"{file.name} has fewer samples than the {n_folds} folds; lower --folds")
    if arguments.group:
        groups = [str(cell).strip() for cell in file.column(arguments.group, "group")]
        if len(set(groups)) < n_folds:
            raise ValueError(f"{file.name} has only {len(set(groups))} groups; lower --folds")
    given = _numbered(groups or range(len(targets)))
    merged = _groups_with_copies(file, samples, targets, given)
    folds = _folds_of_copies(file, targets, given, merged, n_folds, arguments.seed)
    keeps_copies = bool(folds)
    if not keeps_copies:
        splitters = (StratifiedKFold, StratifiedGroupKFold) if are_classes else (KFold, GroupKFold)
        splitter = splitters[bool(groups)](n_folds, shuffle=True, random_state=arguments.seed)
        splits = splitter.split(range(len(targets)), targets if are_classes else None, groups)
        folds = [each for each in splits if len(each[1])]
    if _trains_on_one_class(folds, targets):
        raise ValueError(f"{file.name}: some fold would train on one class. Use --test")
    if are_classes:
        _warn_of_small_classes(file, targets, merged if keeps_copies else given, n_folds)
    return folds


def _trains_on_one_class(folds: Folds, targets: list[Any]) -> bool:
    are_classes = isinstance(targets[0], str)
    return are_classes and any(len({targets[i] for i in known}) < 2 for known, _ in folds)


def _groups_with_copies(
    file: DataFile, samples: Samples, targets: list[Any], given: Integers
) -> Integers:
    """Return each row's group, with copies joined unless a class would never be trained on."""
    copies = _numbered(map(_copy_key, samples.data))
    merged = _merged(given, copies)
    if not isinstance(targets[0], str):
        return merged
    before, after = _groups_by_class(targets, given), _groups_by_class(targets, merged)
    lone = {label for label in before if after[label] == 1 < before[label]}
    if not lone:
        return merged
    rows = np.flatnonzero([label in lone for label in targets])
    others = f" In all, {len(lone):,} classes are like that." if len(lone) > 1 else ""
    tell(
        f"warning: {file.table.place(int(rows[0]))}: copies join the whole class "
        f"{targets[rows[0]][:40]!r} into one group, so its rows are split, and its score is for "
        f"samples that were seen in training.{others}"
    )
    copies[rows] = len(copies) + rows
    return _merged(given, _numbered(copies.tolist()))


def _groups_by_class(labels: list[str], groups: Integers) -> Counter[str]:
    return Counter(label for label, _ in dict.fromkeys(zip(labels, groups.tolist(), strict=True)))


def _folds_of_copies(
    file: DataFile, targets: list[Any], given: Integers, merged: Integers, n_folds: int, seed: int
) -> Folds:
    """Return folds that split none of the `merged` groups; or none, if unneeded or impossible."""
    if merged.max() == given.max():
        return []
    strata = _numbered(targets) if isinstance(targets[0], str) else np.zeros(len(targets), int)
    fold_of = _assign_folds(merged, strata, n_folds, seed)
    folds = [(np.flatnonzero(fold_of != i), np.flatnonzero(fold_of == i)) for i in range(n_folds)]
    noun = "row" if given.max() + 1 == len(given) else "group"
    found = f"{file.name}: {counted(given.max() - merged.max(), noun)} repeating a sample"
    # As with rows, some class must be able to reach every fold.
    groups_by_stratum = np.bincount(np.unique(np.c_[strata, merged], axis=0)[:, 0])
    if groups_by_stratum.max() < n_folds or _trains_on_one_class(folds, targets):
        tell(
            f"warning: {found}. Keeping copies together leaves too few groups for {n_folds} folds, "
            f"so the {noun}s are split, and the score is for samples that were seen in training"
        )
        return []
    tell(f"{found}; copies stay in one fold")
    return folds


def _copy_key(cell: Any) -> Hashable:
    """Return what is equal for samples that differ only in case, spacing or Unicode form."""
    if isinstance(cell, str):
        return " ".join(fold(cell).split())
    if isinstance(cell, dict):
        # A sparse vector may spell out its zeros.
        return frozenset((key, _copy_key(value)) for key, value in cell.items() if value != 0)
    if isinstance(cell, list):
        return tuple(map(_copy_key, cell))
    return cell if isinstance(cell, int | float) else str(cell)


def _numbered(keys: Iterable[Hashable]) -> Integers:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def _merged(first: Integers, second: Integers) -> Integers:
    """Return each row's group, where rows that share a group of either kind are in one."""
    offset = first.max() + 1
    size = offset + second.max() + 1
    links = coo_array((np.ones(len(first)), (first, offset + second)), shape=(size, size))
    components: Integers = connected_components(links.tocsr(), directed=False)[1]
    return components[first]


def _assign_folds(groups: Integers, strata: Integers, n_folds: int, seed: int) -> Integers:
    """Return each row's fold. The largest group goes first, to where its stratum is rarest.

    `StratifiedGroupKFold` tries each group in each fold against all classes, which is too slow.
    """
    sizes = np.bincount(groups)
    group_strata = strata[np.unique(groups, return_index=True)[1]]
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    members = defaultdict(list)
    for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        members[group_strata[group]].append(group)
    fold_of, totals = np.empty(len(sizes), np.int64), [0] * n_folds
    for stratum_groups in members.values():
        loads = sorted((0, total, i) for i, total in enumerate(totals))
        for group in stratum_groups:
            load, _, i = loads[0]
            fold_of[group], size = i, int(sizes[group])
            totals[i] += size
            heapq.heapreplace(loads, (load + size, totals[i], i))
    return fold_of[groups]


def _warn_of_small_classes(
    file: DataFile, labels: list[str], groups: Integers, n_folds: int
) -> None:
    sizes = _groups_by_class(labels, groups)
    if small := [label for label, size in sizes.items() if size < n_folds]:
        label = min(small, key=sizes.__getitem__)
        noun = "sample" if sizes[label] == labels.count(label) else "separate group"
        others = f" In all, {len(small):,} classes have too few." if len(small) > 1 else ""
        tell(
            f"warning: {file.table.place(labels.index(label))}: the class {label[:40]!r} has only "
            f"{counted(sizes[label], noun)}, fewer than the {n_folds} folds.{others} Check the "
            "label's spelling, or add samples"
        )
