"""Splits a file's samples for cross-validation."""

from argparse import Namespace
from collections.abc import Hashable, Iterable
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import KFold, StratifiedKFold

from .._core.runtime import Integers, counted
from .._core.samples import Samples
from .._core.samples.case import fold
from .._readers.datafile import DataFile
from . import tell

# For each fold, the samples to train on and those to predict.
Folds: TypeAlias = list[tuple[Integers, Integers]]


def split(arguments: Namespace, file: DataFile, samples: Samples, targets: list[Any]) -> Folds:
    """Return folds that keep copies together, stratified if each sample has one class."""
    n_folds, are_classes = arguments.folds or 5, isinstance(targets[0], str)
    strata = _numbered(targets) if are_classes else np.zeros(len(targets), int)
    if are_classes and np.bincount(strata).max() < n_folds:
        problem = f"no class has the {n_folds} samples that {n_folds} folds need"
        raise ValueError(f"{file.name}: {problem}. Lower --folds, or check --label-column")
    noun, groups = "row", _numbered(range(len(targets)))
    if arguments.group:
        cells = file.column(arguments.group, "group")
        noun, groups = "group", _numbered(str(cell).strip() for cell in cells)
    if groups.max() + 1 < n_folds:
        raise ValueError(f"{file.name} has only {counted(groups.max() + 1, noun)}; lower --folds")

    def folds_of(groups: Integers) -> Folds:
        """Return no folds if one of them would train on one class."""
        folds = _split_groups(groups, strata, n_folds, arguments.seed)
        return [] if are_classes and not all(np.ptp(strata[known]) for known, _ in folds) else folds

    copies = _numbered(map(_copy_key, samples.data))
    if are_classes:
        _split_lone_classes(file, targets, groups, copies)
    merged, folds = _merged(groups, copies), []
    if n_copies := groups.max() - merged.max():
        found = f"{file.name}: {counted(n_copies, noun)} repeating a sample"
        # As with rows, some class must be able to reach every fold.
        if _count_groups(strata, merged).max() >= n_folds and (folds := folds_of(merged)):
            tell(f"{found}; copies stay in one fold")
            groups = merged
        else:
            tell(
                f"warning: {found}. Keeping copies together leaves too few groups for {n_folds} "
                f"folds, so the {noun}s are split, and the score is for samples seen in training"
            )
    if not (folds := folds or folds_of(groups)):
        raise ValueError(f"{file.name}: some fold would train on one class. Use --test")
    if are_classes:
        _warn_of_small_classes(file, targets, groups, n_folds)
    return folds


def _split_groups(groups: Integers, strata: Integers, n_folds: int, seed: int) -> Folds:
    """Return folds of whole groups. The largest goes first, to where its strata are rarest.

    `StratifiedGroupKFold` tries each group in each fold against all classes, which is too slow.
    """
    sizes, stratum_sizes = np.bincount(groups), np.bincount(strata)
    if sizes.max() == 1:
        splitter = StratifiedKFold if strata.any() else KFold
        return list(splitter(n_folds, shuffle=True, random_state=seed).split(strata, strata))
    members = np.split(strata[np.argsort(groups)], sizes.cumsum()[:-1])
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    # With these weights, the least load is where the strata's shares become the most even.
    weights = 1 / stratum_sizes**2
    loads = np.zeros((len(stratum_sizes), n_folds))
    totals, fold_of = np.zeros(n_folds), np.empty_like(sizes)
    for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        group_strata = members[group]
        fold_of[group] = best = np.lexsort((totals, loads[group_strata].sum(axis=0)))[0]
        np.add.at(loads[:, best], group_strata, weights[group_strata])
        totals[best] += sizes[group]
    are_held_out = (fold_of[groups] == i for i in range(n_folds))
    return [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in are_held_out]


def _split_lone_classes(
    file: DataFile, labels: list[str], groups: Integers, copies: Integers
) -> None:
    """Renumber the `copies` of a class that they would make one group, and so never trained on."""
    strata = _numbered(labels)
    is_lone = _count_groups(strata, _merged(groups, copies)) == 1
    is_lone &= _count_groups(strata, groups) > 1
    if len(rows := np.flatnonzero(is_lone[strata])):
        others = f" In all, {is_lone.sum():,} classes are like that." if is_lone.sum() > 1 else ""
        tell(
            f"warning: {file.table.place(int(rows[0]))}: copies join the whole class "
            f"{labels[rows[0]][:40]!r} into one group, so its rows are split, and its score is for "
            f"samples that were seen in training.{others}"
        )
        copies[rows] = len(copies) + rows


def _count_groups(strata: Integers, groups: Integers) -> Integers:
    """Return how many groups each stratum is in."""
    return np.bincount(np.unique(np.c_[strata, groups], axis=0)[:, 0])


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
    return _numbered(components[first].tolist())


def _warn_of_small_classes(
    file: DataFile, labels: list[str], groups: Integers, n_folds: int
) -> None:
    sizes = _count_groups(_numbered(labels), groups)
    if n_small := np.sum(sizes < n_folds):
        label, size = list(dict.fromkeys(labels))[sizes.argmin()], sizes.min()
        noun = "sample" if size == labels.count(label) else "separate group"
        others = f" In all, {n_small:,} classes have too few." if n_small > 1 else ""
        tell(
            f"warning: {file.table.place(labels.index(label))}: the class {label[:40]!r} has only "
            f"{counted(size, noun)}, fewer than the {n_folds} folds.{others} Check the label's "
            "spelling, or add samples"
        )
