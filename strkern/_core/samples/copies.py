"""Finds the samples that are equal, whatever their type, and makes copies for a model to keep."""

from collections.abc import Hashable, Iterable, Mapping, Set
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from ..runtime import Integers
from .containers import Samples, is_nltk_tree, is_series

_MUTABLE = {dict, list, set, np.ndarray}


def detached(samples: Samples) -> Samples:
    """Return samples that stay as they are when the user changes a dict or list of these."""
    if not isinstance(samples.data, list) or _MUTABLE.isdisjoint(map(type, samples.data)):
        return samples
    return replace(samples, data=_copy(samples.data, depth=3))


def _copy(value: Any, depth: int) -> Any:
    if not depth or type(value) not in _MUTABLE:
        return value
    if type(value) is dict and not _MUTABLE.isdisjoint(map(type, value.values())):
        return {name: _copy(cell, depth - 1) for name, cell in value.items()}
    if type(value) is list and not _MUTABLE.isdisjoint(map(type, value)):
        return [_copy(item, depth - 1) for item in value]
    return value.copy()


def first_copies(samples: Iterable[Any]) -> Integers:
    """Return, for each sample, the position of the first that equals it."""
    firsts: dict[Hashable, int] = {}
    return np.array([firsts.setdefault(_key(each), i) for i, each in enumerate(samples)], np.int64)


def _key(sample: Any) -> Hashable:
    """Return what is equal for equal samples. One of an unknown type equals only itself."""
    if isinstance(sample, str | bytes):
        return sample
    if is_nltk_tree(sample):
        return sample.label(), *map(_key, sample)
    if is_series(sample) or isinstance(sample, np.ndarray):
        array = np.asarray(sample)
        return _key(array.tolist()) if array.dtype.hasobject else array.tobytes()
    if sparse.issparse(sample):
        return _key([sample.tocsr().indices, sample.tocsr().data])
    if isinstance(sample, list | tuple):
        return tuple(map(_key, sample))
    if isinstance(sample, Set):
        return frozenset(sample)
    if isinstance(sample, Mapping):
        return frozenset((name, _key(value)) for name, value in sample.items())
    return sample if isinstance(sample, Hashable) else id(sample)
