"""The kernel over subsequences with gaps."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..._core.gram import BAND_CELLS, EngineMatrix, Matrix, SelfValues, squared_norms, zero_matrix
from ..._core.gram.matrix import ScaledMatrix, check_table_sizes
from ..._core.kernel import Kernel
from ..._core.runtime import Floats, Integers, Job, public, require_memory, spans, steps
from ..._core.runtime.machine import SIMD_NAMES
from ..._core.runtime.parameters import check_flag, check_lengths, check_real
from ..._core.runtime.products import dot_rows
from ..._core.samples import Corpus, Lowercase, Sequences
from ..._core.samples.encoding import Analyzer, check_analysis, encode_sequences
from ..._lexicon.base import Similarity, SimilarityTable, SmoothedMatrix, check_similarity
from .tables import SubsequenceMatches, SubsequenceTables, subsequence_features

ENGINES = ("tables", "matches", "features")

_MAX_PANEL_WIDTH = 1 << 17
_PANEL_CELLS = 1 << 23
_MIN_ROWS_FOR_MATCHES = 200
_MAX_SHARE_OF_MATCHES = 0.1
# Four such samples have ranks that fit 16 bits, in a table of at most 32 MB.
_MAX_SIZE_FOR_MATCHES = 1000


def _max_size_for_matches(n_levels: int, decay: float, job: Job) -> int:
    """Return the longest length whose powers of the decay are safe, or 0 if none can be taken."""
    if not job.simd or n_levels > 5 or decay < 1e-10:
        return 0
    return min(int(200 / -math.log10(min(decay, 0.99))), _MAX_SIZE_FOR_MATCHES)


def choose_engine(corpus: Corpus, sequences: Sequences, n_levels: int, job: Job) -> str:
    """Tables cost the square of the text; features are linear in it, but there are σ^levels."""
    lengths, size = sequences.lengths.astype(float), len(sequences.vocabulary)
    if corpus.is_paired or 2 * n_levels * math.log10(lengths.max()) > 150:
        return "tables"
    share, n_rows = 0.5 if corpus.rows is None else 1, len(corpus) - corpus.first_row
    quadratic = "tables"
    # Matches cost the same at any level, and many rows must share the indexing of the columns.
    if SIMD_NAMES[job.simd] == "avx2" and n_levels in (4, 5) and n_rows >= _MIN_ROWS_FOR_MATCHES:
        frequencies = np.bincount(sequences.symbols) / len(sequences.symbols)
        if (frequencies**2).sum() < _MAX_SHARE_OF_MATCHES:
            quadratic = "matches"
    if (n_levels - 1) * math.log(size + 1) > math.log(_MAX_PANEL_WIDTH):
        return quadratic
    cells = share * lengths[corpus.first_row :].sum() * lengths[: corpus.n_columns].sum()
    tables = 0.15 * n_levels * (cells + 4 * lengths @ lengths)
    n_features = float(size**n_levels)
    writing = 2 * lengths.sum() * (n_features / size + 5 * size) + 10 * n_features * len(corpus)
    # Each panel hands the cores from OpenMP to BLAS and back, and both spin a while.
    features = 3e6 * size + writing + 0.1 * n_rows * corpus.n_columns * n_features
    return "features" if features < tables else quadratic


@dataclass(eq=False)
class ExplicitMatrix(ScaledMatrix):
    """Dot products of explicit features, in one panel for each first symbol."""

    sequences: Sequences
    min_length: int
    max_length: int
    decay: float

    def __post_init__(self) -> None:
        self.n_symbols = len(self.sequences.vocabulary)
        self.block_size = _PANEL_CELLS // (2 * self.n_symbols ** (self.max_length - 1)) + 1

    def _panel(self, samples: Integers, symbol: int) -> Floats:
        parameters = self.min_length, self.max_length, self.decay
        return subsequence_features(self.sequences, samples, symbol, *parameters, self.job)

    def find_self_values(self) -> SelfValues:
        raw = np.zeros(len(self.corpus))
        for block in spans(len(raw), self.block_size):
            for symbol in range(self.n_symbols):
                raw[block] += squared_norms(self._panel(np.arange(len(raw))[block], symbol))
        return SelfValues(raw)

    def fill(self, rows: Integers, out: Floats, lower: bool) -> None:
        height = min(self.block_size, 8 * BAND_CELLS // out.shape[1] + 1)
        for band in steps(self.job, spans(len(rows), height)):
            width = min(int(rows[band].max()) + 1, out.shape[1]) if lower else out.shape[1]
            values = np.zeros((len(rows[band]), width))
            for symbol in steps(self.job, range(self.n_symbols)):
                of_rows = self._panel(rows[band], symbol)
                for block in spans(width, self.block_size):
                    of_columns = self._panel(np.arange(width)[block], symbol)
                    values[:, block] += dot_rows(of_rows, of_columns, self.job)
            self.scaling.apply(rows[band], values)
            with np.errstate(over="ignore"):
                out[band, :width] = values


@public
@dataclass(eq=False, repr=False, kw_only=True)
class SubsequenceKernel(Kernel):
    """Σ over pairs of equal subsequences of decay^(span in x + span in z) (Lodhi et al. 2002).

    A subsequence may skip symbols; its span is last - first + 1. A pair costs
    O(max_length · len(x) · len(z)), unless explicit features are cheaper.

    Parameters
    ----------
    min_length : int
        The fewest symbols in a feature, at least 1.
    max_length : int or None
        The most symbols in a feature, at least ``min_length``. None is no limit.
    decay : float in (0, 1]
        Smaller values punish gaps and length more.
    similarity : callable, optional
        ``similarity(a, b)`` of two tokens, such as a `VectorSimilarity`. The symbols picked may
        then differ, and each term is multiplied by their similarities.
    analyzer : {"char", "word"} or callable
        Splits a str into characters, words or the callable's tokens, as in `SubstringKernel`.
    lowercase : bool or {"fold", "loose"}
        Lowers or folds case; "loose" also drops accents and punctuation. See `SubstringKernel`.
    normalize : bool
        Divide by sqrt(k(x, x) · k(z, z)). The result is right even where raw values overflow.

    Examples
    --------
    >>> from strkern import SubsequenceKernel
    >>> SubsequenceKernel(min_length=2, max_length=2, normalize=False).pair("cat", "car")
    0.0625
    """

    _reads = "text"
    min_length: int = 1
    max_length: int | None = 3
    decay: float = 0.5
    similarity: Similarity | None = None
    analyzer: Analyzer = "char"
    lowercase: Lowercase = False
    normalize: bool = True

    @property
    def _is_inner_product(self) -> bool:
        return self.similarity is None

    def _check_parameters(self) -> None:
        check_lengths(self.min_length, self.max_length)
        check_real("decay", self.decay, at_most=1)
        check_similarity(self.similarity)
        check_analysis(self.analyzer, self.lowercase)
        check_flag("normalize", self.normalize)

    def _matrix(self, corpus: Corpus, job: Job) -> Matrix:
        sequences = encode_sequences(corpus, self.analyzer, self.lowercase)
        longest, decay = int(sequences.lengths.max(initial=0)), float(self.decay)
        shortest, n_levels = int(self.min_length), min(int(self.max_length or longest), longest)
        if n_levels < shortest:
            return zero_matrix(corpus, job)
        scaled = corpus, job, self.normalize, [(decay, 2 * shortest)]
        engine = "tables"
        if self.similarity is None:
            engine = choose_engine(corpus, sequences, n_levels, job)
        if engine == "features":
            return ExplicitMatrix(*scaled, sequences, shortest, n_levels, decay)
        lengths = sequences.lengths.astype(float)
        check_table_sizes(
            corpus,
            lengths * np.sqrt(np.minimum(lengths, n_levels)),
            self.normalize,
            "Lower max_length, or split the texts",
            lambda i, j: lengths[i] * lengths[j] * min(lengths[i], lengths[j], n_levels),
        )
        n_bytes = 32 * longest * (n_levels + 1) * job.n_threads
        require_memory(n_bytes, "A table", "Lower max_length.")
        arguments = job, sequences, shortest, n_levels, decay
        if engine == "matches" and (max_size := _max_size_for_matches(n_levels, decay, job)):
            return EngineMatrix(*scaled, partial(SubsequenceMatches, *arguments, max_size))
        make_engine = partial(SubsequenceTables, *arguments)
        if self.similarity is None:
            return EngineMatrix(*scaled, make_engine)
        table = SimilarityTable(self.similarity, sequences.vocabulary, job)
        return SmoothedMatrix(*scaled, sequences, table, make_engine, make_engine)
