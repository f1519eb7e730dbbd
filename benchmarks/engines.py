"""Every engine against the others and against scikit-learn, as one Markdown table.

Each case runs at a usual size and at ten times that (--usual leaves that out). A method that would
take long is timed on a part of the samples, scaled by the square of the size, and marked "~".
"""

from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple
from unittest import mock

import corpora
from measure import (
    argument_parser,
    best_time,
    in_fresh_process,
    peak_megabytes,
    print_header,
    print_row,
    sized,
)
from sklearn.feature_extraction.text import CountVectorizer

import strkern as sk
from strkern._core.runtime import machine
from strkern._kmers import engines as kmer_engines
from strkern._strings import substring_engines
from strkern._strings.gappy import kernel as subsequences
from strkern._trees import engines as tree_engines

PATIENCE = 2.0
# Their cost grows with the square of the corpus, so a part predicts the whole.
QUADRATIC = {"pairwise", "automaton", "tables", "matches", "windows", "CountVectorizer"}


class Case(NamedTuple):
    kernel: Any
    family: Any
    corpus: Any
    size: int
    engines: tuple[str, ...] = ()  # those that can run it in reasonable time, if not all


def long_dna(n):
    return corpora.sequences(n, sized(10_000, 200), "ACGT")


ALL, NGRAMS = sk.SubstringKernel(), sk.SubstringKernel(max_length=5)
WORDS = sk.SubsequenceKernel(analyzer="word")
DNA = partial(corpora.sequences, length=100, alphabet="ACGT")
PROTEINS = partial(corpora.sequences, length=200, alphabet=corpora.RESIDUES)
# "table" and "neighbourhoods" list every possible window, so they need a small alphabet.
GENERAL = ("windows", "bits", "masks")
CASES = {
    "substrings, short prose": Case(ALL, substring_engines, corpora.prose, 1000),
    "substrings, documents": Case(ALL, substring_engines, corpora.documents, 200),
    "substrings, source code": Case(ALL, substring_engines, corpora.source_code, 50),
    "substrings, near-duplicates": Case(ALL, substring_engines, corpora.variants, 100),
    "1-5-grams, short prose": Case(NGRAMS, substring_engines, corpora.prose, 1000),
    "subset trees, sentences": Case(sk.SubsetTreeKernel(), tree_engines, corpora.parse_trees, 1000),
    "subset trees, syntax trees": Case(
        sk.SubsetTreeKernel(), tree_engines, corpora.syntax_trees, 40
    ),
    "partial trees, sentences": Case(
        sk.PartialTreeKernel(), tree_engines, corpora.parse_trees, 500
    ),
    "subsequences, short prose": Case(sk.SubsequenceKernel(), subsequences, corpora.prose, 200),
    "subsequences, documents": Case(sk.SubsequenceKernel(), subsequences, corpora.documents, 20),
    "subsequences, words": Case(WORDS, subsequences, corpora.prose, 300, ("tables", "matches")),
    "subsequences up to 5, short prose": Case(
        sk.SubsequenceKernel(max_length=5), subsequences, corpora.prose, 200, ("tables", "matches")
    ),
    "gapped k-mers, DNA": Case(sk.GappedKmerKernel(), kmer_engines, DNA, 300, (*GENERAL, "table")),
    "gapped k-mers, long DNA": Case(
        sk.GappedKmerKernel(), kmer_engines, long_dna, 12, ("windows", "table")
    ),
    "gapped k-mers, proteins": Case(
        sk.GappedKmerKernel(8, 4), kmer_engines, PROTEINS, 300, GENERAL
    ),
    "mismatches, DNA": Case(sk.MismatchKernel(alphabet="dna"), kmer_engines, DNA, 300),
    "mismatches, proteins": Case(
        sk.MismatchKernel(alphabet="protein"), kmer_engines, PROTEINS, 300, GENERAL
    ),
}
if corpora.DATA:
    CASES |= {
        "1-5-grams, SMS": Case(NGRAMS, substring_engines, corpora.messages, 557),
        "substrings, reviews": Case(ALL, substring_engines, corpora.reviews, 200),
        "subset trees, TREC": Case(sk.SubsetTreeKernel(), tree_engines, corpora.questions, 545),
    }


def count_vectorizer(texts, n_threads):
    counts = CountVectorizer(analyzer="char", ngram_range=(1, 5), lowercase=False).fit_transform(
        texts
    )
    return (counts @ counts.T).toarray()


def run(name, method, samples, simd):
    """Seconds on one thread and on two, peak megabytes, and whether they are from a part."""
    case, machine.SIMD = CASES[name], simd
    compute = count_vectorizer if method == "CountVectorizer" else case.kernel
    forced = mock.patch.object(case.family, "choose_engine", return_value=method)
    with forced if method in case.family.ENGINES else nullcontext():
        step = 32 if method in QUADRATIC and len(samples) >= 200 else 4 * (method in QUADRATIC) or 1
        while (
            step > 1
            and best_time(partial(compute, samples[::step], n_threads=1), 0.01) < PATIENCE / 8
        ):
            step //= 2
        part = samples[::step]
        scale = (sum(map(len, samples)) / sum(map(len, part))) ** 2
        # A process's first large matrix also pays the system for fresh pages.
        seconds = [
            scale * best_time(partial(compute, part, n_threads=n), min_runs=2) for n in (1, 2)
        ]
    return *seconds, peak_megabytes(), step > 1


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("cases", nargs="*", help="parts of the names of cases; by default all")
    parser.add_argument("--usual", action="store_true", help="leave out the larger size")
    widths = machine.SIMD_NAMES[: machine.SIMD + 1]
    parser.add_argument("--simd", choices=widths, default=widths[-1], help="the widest vectors")
    arguments = parser.parse_args()
    simd = widths.index(arguments.simd)
    wanted = arguments.cases or [""]
    print_header("case", "samples", "method", "1 thread, s", "2 threads, s", "÷ auto", "peak MB")
    for name, case in CASES.items():
        if not any(word in name for word in wanted):
            continue
        methods = [
            "auto",
            *(case.engines or case.family.ENGINES),
            *["CountVectorizer"] * (case.kernel is NGRAMS),
        ]
        sizes = [case.size] if arguments.usual else [case.size, 10 * case.size]
        for size in sized(sizes, [3]):
            samples = case.corpus(size)
            for method in methods:
                one, two, peak, scaled = in_fresh_process(run, name, method, samples, simd)
                if method == "auto":
                    auto = two
                mark = "~" * scaled
                times = f"{mark}{one:.3g}", f"{mark}{two:.3g}", f"{mark}{two / auto:.1f}"
                heading = (name, len(samples)) if method == "auto" else ("", "")
                print_row(*heading, method, *times, "" if scaled else f"{peak:.0f}")


if __name__ == "__main__":
    main()
