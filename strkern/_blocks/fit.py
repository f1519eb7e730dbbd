"""From batches of (sample, label) rows, in any order, to a fitted model with no samples.

An ordinary fit on a few thousand of the rows, the pilot, checks the parameters and settles the
kernel, the classes and C. The blocks then give it new weights and a new link to probabilities.
"""

import pickle
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain
from operator import add, getitem
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone, is_classifier

from .._core.runtime import Floats, Job, counted, open_job, part_of, steps
from .._core.samples import Samples, Schema, describe, is_missing
from .._core.samples.copies import first_copies
from .._learners.compaction import all_terms
from .._learners.labels import LABEL_COLLECTIONS, one_vs_rest_problem, read_targets
from .._learners.primal import Primal
from .._learners.regressor import read_numbers
from .._model.linear import LinearTerms
from .._model.term import Term
from .._training.calibration import calibrate
from .._training.calibration_set import ScoredSamples, held_out_samples
from .._training.explicit import ExplicitTerms, Ngrams
from .._training.frequencies import COPIES_PER_SAMPLE, copy_ranks
from .._training.targets import OneVsRestProblem
from .._training.weighting import WeightingParams, lane_count, output_groups
from .descent import Block, Group, TermRows, count_classes, fitted_terms, rescaled, weighted_term
from .stores import Store
from .vocabulary import NgramCounts, cutoff

Rows = list[tuple[Any, Any]]

_N_PILOT_ROWS = 3000
_N_HELD_OUT = 1500
# A block's size is in characters, and each row counts for some more.
BLOCK_SIZE = 1_500_000
_ROW_SIZE = 20
# Measured peaks: of the libraries and one block, and for each n-gram, alone and in each output.
_BASE_BYTES = 450e6
_BYTES_PER_NGRAM = 600
_BYTES_PER_WEIGHT = 24
_MIN_NGRAMS = 50_000


class Survey(NamedTuple):
    """`examples` has a row for each class, and for each number of labels that a sample has."""

    n_rows: int
    size: int
    examples: dict[Any, tuple[Any, Any]]


def _survey(rows: Rows, has_classes: bool) -> Survey:
    examples: dict[Any, tuple[Any, Any]] = {}
    for sample, label in rows:
        labels = label if isinstance(label, LABEL_COLLECTIONS) else [label]
        examples.setdefault(("number of labels", len(labels)), (sample, label))
        for each in labels:
            if is_missing(each):
                raise ValueError(f"The label of {describe(sample)} is missing. Drop that sample")
            examples.setdefault(each if has_classes else None, (sample, label))
    return Survey(len(rows), sum(len(str(sample)) + _ROW_SIZE for sample, _ in rows), examples)


def _deal(n_blocks: int, rows: Rows) -> list[Rows]:
    """Copies go to one block, where they count once, unless there are very many."""
    blocks: list[Rows] = [[] for _ in range(n_blocks)]
    seen: Counter[int] = Counter()
    for row in rows:
        key = zlib.crc32(ascii(row[0]).encode())
        blocks[(key + seen[key] // COPIES_PER_SAMPLE) % n_blocks].append(row)
        seen[key] += 1
    return blocks


def _split(rows: Rows, schema: Schema | None = None) -> tuple[Samples, list[Any]]:
    """The rows are shuffled, so a position would not help anyone to find a bad one."""
    samples = Samples([sample for sample, _ in rows], lambda _: "A sample", schema=schema)
    return samples, [label for _, label in rows]


@dataclass(eq=False)
class _Stages:
    """The work on one block, or on what the blocks gave. Each method is a task."""

    pilot: Any
    examples: Rows
    origins: Floats
    units: Floats
    max_ngrams: int
    n_threads: int | None

    def job(self) -> Job:
        with open_job(self.n_threads, progress=False) as job:
            return job

    def samples(self, block: Block) -> Samples:
        return self.pilot._new_samples(Samples(block.samples, lambda _: "A sample"))  # type: ignore[no-any-return]

    def problem(self, labels: list[Any]) -> OneVsRestProblem:
        """With the examples before them, any labels give all the classes, and the same form."""
        n = len(self.examples)
        targets = read_targets([label for _, label in self.examples] + labels, n + len(labels))
        problem = one_vs_rest_problem(targets, self.pilot.class_weight, None)
        problem = problem.take(np.flatnonzero(problem.kept >= n))
        return replace(problem, kept=problem.kept - n)

    def block(self, rows: Rows, n_held_out: int) -> tuple[Block, Rows]:
        """Return the samples to train on, and the rows that are held out to calibrate."""
        samples, labels = _split(rows)
        if not is_classifier(self.pilot):
            numbers = read_numbers(labels, len(rows)).reshape(len(rows), -1)
            return Block(samples.data, None, (numbers - self.origins) / self.units), []
        problem = self.problem(labels)
        firsts = first_copies(map(repr, samples.take(problem.kept).data))
        random = np.random.RandomState(0)
        spare = np.unique(
            firsts[np.concatenate([firsts[:0], *problem.holdouts(firsts, random)[:1]])]
        )
        is_out = np.isin(firsts, random.permutation(spare)[:n_held_out])
        held_out = [rows[i] for i in problem.kept[is_out].tolist()]
        problem = problem.take(np.flatnonzero(~is_out))
        return Block(samples.take(problem.kept).data, problem, None), held_out

    def explicit_terms(self, samples: Samples) -> tuple[ExplicitTerms, list[Ngrams]]:
        summands = self.pilot.kernel_._summands()
        min_df = None if self.pilot.weighting is None else 1
        terms = ExplicitTerms.of(dict(enumerate(summands)), samples, min_df, self.job(), True)
        return terms, [ngrams for ngrams in terms.ngrams if ngrams]

    def count_ngrams(self, block: Block) -> list[NgramCounts]:
        ranks = copy_ranks(first_copies(map(repr, block.samples)))
        samples = self.samples(block).take(np.flatnonzero(ranks % COPIES_PER_SAMPLE == 0))
        terms, ngrams = self.explicit_terms(samples)
        return list(map(partial(NgramCounts.of, samples=samples), ngrams, terms.statistics))

    def add_counts(self, left: list[NgramCounts], right: list[NgramCounts]) -> list[NgramCounts]:
        return [a.plus(b, 2 * self.max_ngrams) for a, b in zip(left, right, strict=True)]

    def vocabulary(self, counts: list[NgramCounts], min_df: int, n_rows: int) -> list[Term]:
        frequencies = np.concatenate([each.frequencies for each in counts])
        least = max(cutoff(frequencies, self.max_ngrams) + 1, min_df)
        examples = self.pilot._new_samples(_split(self.examples)[0])
        by_term = zip(counts, self.explicit_terms(examples)[1], strict=True)
        n_samples = None if self.pilot.weighting is None else n_rows
        return [each.term(ngrams, least, n_samples) for each, ngrams in by_term]

    def count_classes(self, terms: list[Term], block: Block) -> list[list[Any]]:
        assert block.problem is not None
        by_term = zip(terms, block.samples, strict=True)
        return [count_classes(*each, block.problem.members, self.job()) for each in by_term]

    def weigh(self, terms: list[Term], sums: list[list[Any]] | None) -> tuple[Any, Any]:
        """Return the terms with their final norms, and each one's multipliers."""
        if sums is None:
            return terms, [None] * len(terms)
        weigh = partial(
            weighted_term, params=WeightingParams(**self.pilot.weighting_), job=self.job()
        )
        return tuple(zip(*map(weigh, terms, sums), strict=True))

    def start(self, groups: list[slice], terms: list[Term], multipliers: Any) -> list[Group]:
        width = lane_count(len(self.units))
        return [Group.start(each, width, terms, multipliers, self.job()) for each in groups]

    def rows(self, terms: list[Term], block: Block) -> Block:
        samples = self.samples(block)
        return block._replace(samples=[TermRows.of(term, samples, self.job()) for term in terms])

    def scales(self, plain: list[Term], terms: list[Term], block: Block) -> list[Floats]:
        by_term = zip(map(rescaled, block.samples, plain, terms), terms, strict=True)
        return [scales[:, None] * term.scales[0] for scales, term in by_term]

    def visit(self, groups: list[Group], block: Block, scales: Any, duals: Any, seed: int) -> Any:
        """Return the groups after a pass over the block, and its duals in each."""
        ridge = 0.5 / self.pilot.C_ if is_classifier(self.pilot) else self.pilot.alpha

        def visit(i: int, job: Job) -> tuple[Group, Any]:
            return groups[i].visit(block, scales, duals and duals[i], ridge, seed, job)

        return tuple(zip(*self.job().map(visit, len(groups)), strict=True))

    def whole_weights(self, groups: list[Group]) -> list[Any]:
        arguments = len(self.units), is_classifier(self.pilot), self.job()
        return [group.whole_weights(*arguments) for group in groups]


def _add_sums(left: list[list[Any]], right: list[list[Any]]) -> list[list[Any]]:
    return [list(map(add, a, b)) for a, b in zip(left, right, strict=True)]


def max_ngrams(memory: float, n_outputs: int) -> int:
    """Return how many n-grams a model may have, if it is to be trained in so many bytes."""
    size = _BYTES_PER_NGRAM + _BYTES_PER_WEIGHT * n_outputs
    if memory < (needed := _BASE_BYTES + size * _MIN_NGRAMS):
        raise MemoryError(
            f"Training {counted(n_outputs, 'output')} in blocks needs at least "
            f"{needed / 1e6 + 1:.0f} MB, and has {memory / 1e6:.0f} MB. Allow more memory"
        )
    return int((memory - _BASE_BYTES) / size)


def fit_in_blocks(
    model: Any, batches: list[Any], store: Store, memory: float, schema: Schema | None = None
) -> None:
    """`batches` are the store's handles for lists of rows. A failure leaves the model as it was."""
    surveys = [store.submit(_survey, batch, is_classifier(model)) for batch in batches]
    surveys = list(map(store.result, surveys))
    n_rows = sum(survey.n_rows for survey in surveys)
    n_blocks = sum(survey.size for survey in surveys) // BLOCK_SIZE + 1
    some = slice(None, None, 1 if n_blocks == 1 else n_rows // _N_PILOT_ROWS + 1)
    rows = list(chain(*(store.result(store.submit(getitem, batch, some)) for batch in batches)))
    examples = list({k: row for each in surveys for k, row in each.examples.items()}.values())
    pilot = clone(model).set_params(keep_samples=False, progress=False)
    pilot.fit(*_split(rows if n_blocks == 1 else examples + rows, schema))
    # This raises if a term has no primal weights.
    all_terms(pilot, Job(1, 0))
    pilot = pickle.loads(pickle.dumps(pilot))
    if n_blocks > 1:
        origins = np.zeros(len(pilot.intercept_))
        units = np.ones(len(origins))
        if not is_classifier(model):
            numbers = read_numbers(_split(rows)[1], len(rows)).reshape(len(rows), -1)
            origins = numbers.mean(axis=0)
            units = np.where(numbers.std(axis=0) > 0, numbers.std(axis=0), 1)
        limit = max_ngrams(memory, len(units))
        stages = _Stages(pilot, examples, origins, units, limit, store.n_threads)
        with open_job(model.n_threads, model.progress) as job:
            _BlockFit(stages, store, job).run(batches, n_blocks, n_rows)
    parameters = model.get_params(deep=False)
    vars(model).clear()
    vars(model).update(vars(pilot) | parameters)


@dataclass(eq=False)
class _BlockFit:
    """Sends the stages to the store, and gives the pilot their results."""

    stages: _Stages
    store: Store
    job: Job

    def __post_init__(self) -> None:
        # The workers then get the pilot once, and not with every task.
        self.remote_stages = self.store.submit(replace, self.stages)

    def submit(self, stage: Callable[..., Any], *arguments: Any) -> Any:
        return self.store.submit(stage, self.remote_stages, *arguments)

    def pair(self, handle: Any) -> tuple[Any, Any]:
        return self.store.submit(getitem, handle, 0), self.store.submit(getitem, handle, 1)

    def each(self, share: float, blocks: list[Any], *task: Any) -> Iterator[Any]:
        """Yield a stage's result for each block, as this share of the whole work."""
        with part_of(self.job, share):
            for block in steps(self.job, blocks):
                yield self.submit(*task, block)

    def run(self, batches: list[Any], n_blocks: int, n_rows: int) -> None:
        store = self.store
        pilot = self.stages.pilot
        blocks = []
        held_out = []
        with part_of(self.job, 0.05):
            dealt = store.shuffle(steps(self.job, batches), partial(_deal, n_blocks), n_blocks)
        for rows in dealt:
            if store.result(store.submit(len, rows)):
                block, out = self.pair(
                    self.submit(_Stages.block, rows, _N_HELD_OUT // n_blocks + 1)
                )
                blocks.append(store.keep(block))
                held_out.append(out)
        del dealt
        min_df = 1 if pilot.weighting is None else pilot.min_df or 2
        counts = self.each(0.15, blocks, _Stages.count_ngrams)
        terms = self.submit(
            _Stages.vocabulary,
            reduce(partial(self.submit, _Stages.add_counts), counts),
            min_df,
            n_rows,
        )
        terms, by_group = self.descend(terms, blocks, n_rows)
        units = self.stages.units
        terms = fitted_terms(terms, by_group, units, self.job)
        intercepts = np.concatenate([group[0] for group in by_group])[: len(units)]
        del by_group
        vars(pilot).pop("_dual", None)
        positions = list(range(len(terms)))
        pilot._primal = Primal(pilot.kernel_._summands(), positions, LinearTerms(terms), [], min_df)
        pilot.intercept_ = intercepts * units + self.stages.origins
        if is_classifier(pilot):
            self.calibrate(list(chain(*map(store.result, held_out))))

    def descend(self, plain_terms: Any, blocks: list[Any], n_rows: int) -> tuple[Any, list[Any]]:
        """Return the weighted terms, and each group's whole weights."""
        store = self.store
        blocks = list(map(store.keep, self.each(0.1, blocks, _Stages.rows, plain_terms)))
        sums = None
        if self.stages.pilot.weighting == "class":
            by_block = self.each(0.05, blocks, _Stages.count_classes, plain_terms)
            sums = reduce(partial(store.submit, _add_sums), by_block)
        terms, multipliers = self.pair(self.submit(_Stages.weigh, plain_terms, sums))
        del sums
        groups = output_groups(len(self.stages.units))
        size = -(-len(groups) // store.n_workers)
        chains = [
            self.submit(_Stages.start, groups[first : first + size], plain_terms, multipliers)
            for first in range(0, len(groups), size)
        ]
        del multipliers
        scales = list(map(store.keep, self.each(0.05, blocks, _Stages.scales, plain_terms, terms)))
        # More samples need fewer passes, as in stochastic gradient descent.
        n_rounds = int(np.clip(round(6 * (1e5 / n_rows) ** 0.2), 3, 8))
        visits = list(range(len(blocks))) * n_rounds
        duals: dict[tuple[int, int], Any] = {}
        with part_of(self.job, 0.6):
            for seed, b in enumerate(steps(self.job, visits)):
                for c, groups_so_far in enumerate(chains):
                    arguments = groups_so_far, blocks[b], scales[b], duals.get((c, b)), seed
                    chains[c], found = self.pair(self.submit(_Stages.visit, *arguments))
                    duals[c, b] = store.keep(found)
        by_chain = [self.submit(_Stages.whole_weights, each) for each in chains]
        return store.result(terms), list(chain(*map(store.result, by_chain)))

    def calibrate(self, rows: Rows) -> None:
        pilot = self.stages.pilot
        samples, labels = _split(rows)
        problem = self.stages.problem(labels)
        samples = samples.take(problem.kept)
        holdouts = [np.arange(len(samples))]
        scores = [pilot._scores(samples)]
        scored = held_out_samples(problem, first_copies(samples.data), holdouts, scores)
        calibration = calibrate(problem, scored, ScoredSamples(*(each[:0] for each in scored)))
        pilot.temperature_ = calibration.temperature
        pilot.link_ = calibration.link
        pilot.intercept_ = pilot.intercept_ + calibration.shifts
