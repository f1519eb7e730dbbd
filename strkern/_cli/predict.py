"""``strkern predict``, which imports neither scikit-learn nor SciPy for a compact model."""

import os
from argparse import Namespace
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from .._core.runtime import spell
from .._core.runtime.machine import thread_count
from .._core.runtime.text import escape_separator
from .._readers.datafile import DataFile
from .._storage.files import is_compact
from . import tell
from .arguments import given_flags
from .fitted import FittedModel, Outcome, is_regressor, label_text, open_model, outcome_of
from .inputs import id_cells, kept_columns, open_batches, take
from .writers import Column, write_table

_N_FEATURES = 3
# An explanation ranks by size, so those for the label are sought among more.
_N_CANDIDATES = 30
# A bar with no other character beside it would read as the one between two features.
_LONE_BAR = r"(?<![^ ])\|(?![^ ])"


def predict(arguments: Namespace) -> None:
    fitted = open_model(arguments)
    _check_options(fitted.model, arguments)
    tell(("" if is_compact(fitted.model) else "kernel ") + fitted.kernel._describe())
    files = open_batches(arguments.file, arguments, fitted.names)
    columns_for = partial(_columns_for, fitted=fitted, arguments=arguments)
    batches: Iterator[list[Column]] = map(columns_for, files)
    n_threads = thread_count(arguments.threads)
    # A pipe's answers must not wait, and only this thread can stop a slow model at Ctrl-C.
    is_quick = fitted.is_linear and not arguments.explain
    if os.path.isfile(arguments.file) and is_quick and n_threads > 1:
        fitted.set_threads((n_threads + 1) // 2)
        batches = _two_at_a_time(columns_for, files)
    no_rows = [Column(name, []) for name in ("id", "label") if arguments.output]
    write_table(arguments.output, chain([next(batches, no_rows)], batches), _has_header(arguments))


def _two_at_a_time(work: Callable[[DataFile], Any], files: Iterator[DataFile]) -> Iterator[Any]:
    """Yield the results in order. Two batches are scored while the next is read."""
    under_way: deque[Future[Any]] = deque()
    with ThreadPoolExecutor(2) as pool:
        while True:
            try:
                under_way.append(pool.submit(work, next(files)))
            except Exception as end:
                # The batches before a bad row come first, and so does any error in them.
                yield from (each.result() for each in under_way)
                if isinstance(end, StopIteration):
                    return
                raise
            if len(under_way) > 3:
                yield under_way.popleft().result()


def _has_header(arguments: Namespace) -> bool:
    return bool(arguments.scores or arguments.probabilities or arguments.top)


def _check_options(model: Any, arguments: Namespace) -> None:
    name = arguments.model
    if is_regressor(model):
        if given := given_flags(arguments, "scores", "probabilities", "top", "min_score"):
            raise ValueError(f"{name} holds a regressor. Drop {' and '.join(given)}")
        if arguments.explain and len(model.intercept_) > 1:
            raise ValueError(
                f"{name} predicts several targets, and --explain takes one. In Python, use "
                "explain(x, label=column)"
            )
    if arguments.probabilities and not hasattr(model, "predict_proba"):
        raise ValueError(f"{name} gives no probabilities. Train it with --learner classifier")


def _columns_for(file: DataFile, fitted: FittedModel, arguments: Namespace) -> list[Column]:
    """Return the output for the rows of one file."""
    model, rows = fitted.model, range(len(file.table))
    has_ids = arguments.ids or (arguments.output and not _has_header(arguments))
    kept = kept_columns(file, arguments.keep or (), rows, "id" if has_ids else "")
    samples = fitted.samples(file)
    outcome = outcome_of(model, samples, may_reject=arguments.min_score is not None)
    # A rejected row is None, and gets empty cells in place of its labels and features.
    accepted: list[int | None] = list(rows)
    if arguments.min_score is not None:
        accepted = [i if outcome.best_scores[i] >= arguments.min_score else None for i in rows]

    columns = [Column("id", id_cells(file))] if has_ids else []
    if is_regressor(model):
        targets = np.reshape(outcome.predicted, (len(samples), -1)).T.tolist()
        columns += [Column("label", cells, "") for cells in targets]
    elif arguments.top:
        columns += _top_columns(model, outcome, accepted, arguments.top)
    else:
        labels = outcome.predicted
        labels = labels if model._outputs.form == "one" else list(map(label_text, labels))
        columns.append(Column("label", take(labels, accepted)))
    if arguments.scores or arguments.probabilities:
        values = _output_values(model, outcome, arguments.probabilities).T.tolist()
        names = outcome.classes[-len(values) :]
        columns += [Column(name, cells, "") for name, cells in zip(names, values, strict=True)]
    if arguments.explain:
        features = [
            None if row is None or predicted == [] else _features_for(model, samples.data[row])
            for row, predicted in zip(accepted, outcome.predicted, strict=True)
        ]
        columns.append(Column("features", features))
    return [*columns, *kept]


def _output_values(model: Any, outcome: Outcome, as_probabilities: bool) -> Any:
    """Return what `predict_proba` or `decision_function` would."""
    scores = outcome.scores[:, -model._outputs.n_outputs :]
    return model._outputs.probabilities(scores) if as_probabilities else scores


def _top_columns(model: Any, outcome: Outcome, accepted: list[int | None], k: int) -> list[Column]:
    """Return the best `k` labels, each with its number. A rejected sample keeps the numbers."""
    measure, values = "score", outcome.scores
    if hasattr(model, "predict_proba"):
        measure, values = "probability", _output_values(model, outcome, as_probabilities=True)
    # Probabilities rank as the scores do, but can round to ties.
    best = np.argsort(-outcome.scores, axis=1, kind="stable")[:, :k]
    columns = []
    for rank, positions in enumerate(best.T, 1):
        labels = take(take(outcome.classes, positions.tolist()), accepted)
        numbers = values[np.arange(len(values)), positions].tolist()
        columns += [Column(f"label_{rank}", labels), Column(f"{measure}_{rank}", numbers, "")]
    return columns


def _features_for(model: Any, sample: Any) -> str:
    n = _N_CANDIDATES
    while True:
        features = model._split_score(model._one_sample(sample), None, n).features
        if features is None:
            raise ValueError(
                "The model has no features that can be read, so drop --explain; or train it with "
                "a kernel that has, such as the default, substring, spectrum or bag"
            )
        # A word and the substring of its letters would read as one feature twice.
        totals: dict[str, float] = defaultdict(float)
        for feature, contribution in features:
            totals[spell(feature)] += contribution
        best = [text for text in sorted(totals, key=lambda t: -totals[t]) if totals[text] > 0]
        if len(best) >= _N_FEATURES or len(features) < n:
            return " | ".join(escape_separator(text, _LONE_BAR) for text in best[:_N_FEATURES])
        n *= 10
