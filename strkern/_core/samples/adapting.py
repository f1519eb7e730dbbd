"""Lets a model of one column take plain samples, and a model of plain texts take rows."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral, Number
from typing import Any

import numpy as np

from .containers import Samples, is_frame, is_missing, is_nltk_tree, is_series

_TEXT = "text"


def adapt_samples(samples: Samples, columns: list[Any], reads_text: bool) -> Samples:
    """Return the samples in the form that a model was fitted on. Others are left for it to refuse.

    `columns` are those that the model reads, and none if it reads plain samples. `reads_text` says
    that those samples, or the cells of its one column, are texts.
    """
    if len(columns) == 1:
        return _as_rows(samples, columns[0], reads_text)
    return _as_texts(samples) if reads_text and not columns else samples


def has_text_field(sample: Any) -> bool:
    """Return whether it is a row with a text. In a bag of counts, "text" is only a word."""
    if not (isinstance(sample, Mapping) or is_series(sample)) or _TEXT not in sample:
        return False
    return is_missing(sample[_TEXT]) or not isinstance(sample[_TEXT], Number | np.bool_)


def _as_texts(samples: Samples) -> Samples:
    data = samples.data
    if is_frame(data):
        if _TEXT not in data.columns:
            raise TypeError(
                f"The model reads plain texts, or a table's column {_TEXT!r}, and this table has "
                f"{list(data.columns)}. Pass the column of texts alone"
            )
        return samples.column(_TEXT)
    if not isinstance(data, list) or set(map(type, data)) <= {str}:
        return samples
    is_row = list(map(has_text_field, data))
    texts = [sample[_TEXT] if is_row[i] else sample for i, sample in enumerate(data)]
    return Samples(texts, lambda i: samples.name(i) + (f"[{_TEXT!r}]" if is_row[i] else ""))


def _as_rows(samples: Samples, column: Any, reads_text: bool) -> Samples:
    data = samples.data
    # A sequence is tokens or a vector only if it can be no row, and the column held no texts.
    sequences_are_rows = reads_text or isinstance(column, Integral)
    if not isinstance(data, list):
        if is_frame(data) or sequences_are_rows:
            return samples
        data = samples.rows()
    rows = [
        {column: sample}
        if type(sample) is str or not _is_row(sample, sequences_are_rows)
        else sample
        for sample in data
    ]
    return Samples(rows, samples.name)


def _is_row(sample: Any, sequences_are_rows: bool) -> bool:
    if isinstance(sample, dict | Mapping) or is_series(sample) or hasattr(sample, "_asdict"):
        return True
    is_sequence = isinstance(sample, tuple | list | np.ndarray) and not is_nltk_tree(sample)
    return is_sequence and sequences_are_rows


def one_sample(x: Any, takes_rows: bool) -> Samples:
    """Return the sample to be explained, which may be a table of one row if it `takes_rows`."""
    if isinstance(x, np.void):
        x = dict(zip(x.dtype.names or (), x.item(), strict=True))
    if len(getattr(x, "shape", ())) != 2 or not takes_rows:
        return Samples.one(x)
    if x.shape[0] != 1:
        raise ValueError(f"x has {x.shape[0]} rows; explain takes one sample")
    return replace(Samples.of(x, "x"), name=lambda _: "x")
