"""The time of each kind of Gram matrix, from raw samples to normalised values.

A job is set against another tool, whose values must be the same, or else against the time to write
a matrix of its size. The tools are from `pip install strkernels gkmsvm-lite grakel`; the rows on
public data need STRKERN_DATA.
"""

import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

import corpora
import numpy as np
from measure import (
    argument_parser,
    as_ratio,
    best_time,
    print_header,
    print_row,
    sized,
)
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

import strkern as sk

PEER_SECONDS = 3.0  # no further run of a peer starts after this long


class Peer(NamedTuple):
    name: str
    module: str
    matrix: Callable
    convert: Callable = list  # to the tool's own kind of sample, which is not timed
    tolerance: float = 1e-12


class Job(NamedTuple):
    name: str
    kernel: Any
    corpus: Callable
    size: int
    peer: Peer | None = None


def count_vectorizer(max_length):
    def matrix(texts):
        counter = CountVectorizer(analyzer="char", ngram_range=(1, max_length), lowercase=False)
        rows = normalize(counter.fit_transform(texts))
        return (rows @ rows.T).toarray()

    return Peer("CountVectorizer", "sklearn", matrix)


def strkernels(name, **parameters):
    def matrix(texts):
        import strkernels

        return getattr(strkernels, name)(**parameters)(texts, texts)

    return Peer("strkernels", "strkernels", matrix, np.array)


def gkmsvm_lite(length, gaps, both_strands):
    def matrix(sequences):
        from gkmsvm.codec import one_hot_encode
        from gkmsvm.kernels.direct import DirectGkmKernel

        encoded = np.stack([one_hot_encode(sequence) for sequence in sequences])
        kernel = DirectGkmKernel(length, length - gaps, include_rc=both_strands)
        return kernel.pairwise(encoded, encoded)

    return Peer("gkmsvm-lite", "gkmsvm", matrix, tolerance=1e-6)  # it has single precision


def grakel(name, **parameters):
    def convert(graph):
        adjacency = np.zeros((len(graph.labels), len(graph.labels)))
        for a, b in graph.edges:
            adjacency[a, b] = adjacency[b, a] = 1
        return [adjacency, dict(enumerate(graph.labels))]

    def matrix(graphs):
        import grakel

        kernel = getattr(grakel, name)(normalize=True, **parameters)
        # A graph with no features, such as one word's paths, is NaN there and 0 in strkern.
        with np.errstate(invalid="ignore"):
            return np.nan_to_num(kernel.fit_transform(graphs), copy=False)

    return Peer("GraKeL", "grakel", matrix, lambda graphs: list(map(convert, graphs)))


def messages(n):
    """With single spaces, since CountVectorizer would merge a run of them."""
    return [" ".join(text.split()) for text in corpora.messages(n)]


def dependency_graphs(n):
    """EWT's development sentences: a node for each word, labelled with its universal POS tag."""
    text, graphs = (corpora.DATA / "ud" / "en_ewt-ud-dev.conllu").read_text("utf-8"), []
    for sentence in text.strip().split("\n\n")[:n]:
        rows = [line.split("\t") for line in sentence.split("\n")]
        words = [row for row in rows if row[0].isdigit()]  # no comments, ranges or empty nodes
        edges = [(i, int(word[6]) - 1) for i, word in enumerate(words) if word[6] != "0"]
        graphs.append(sk.Graph([word[3] for word in words], edges))
    return graphs


DNA = partial(corpora.sequences, length=100, alphabet="ACGT")
PROTEINS = partial(corpora.sequences, length=200, alphabet=corpora.RESIDUES)
PUBLIC = {messages, dependency_graphs, corpora.reviews, corpora.questions}
JOBS = [
    Job("1–5-grams, SMS", sk.SubstringKernel(max_length=5), messages, 5574, count_vectorizer(5)),
    Job(
        "subsequences up to 5, short texts",
        sk.SubsequenceKernel(max_length=5),
        corpora.prose,
        300,
        strkernels("SubsequenceStringKernel", maxlen=5, ssk_lambda=0.5),
    ),
    Job(
        "weighted degree 8, DNA",
        sk.WeightedDegreeKernel(8),
        DNA,
        2000,
        strkernels("WeightedDegreeStringKernel", degree=8),
    ),
    Job(
        "gapped 10-mers, DNA",
        sk.GappedKmerKernel(10, 4),
        DNA,
        600,
        gkmsvm_lite(10, 4, both_strands=False),
    ),
    Job(
        "gapped 11-mers, both strands of DNA",
        sk.GappedKmerKernel(11, 4, alphabet="dna", reverse_complement=True),
        DNA,
        600,
        gkmsvm_lite(11, 4, both_strands=True),
    ),
    Job(
        "shortest paths, EWT graphs",
        sk.ShortestPathKernel(),
        dependency_graphs,
        1000,
        grakel("ShortestPath"),
    ),
    Job(
        "optimal assignment, EWT graphs",
        sk.OptimalAssignmentKernel(3),
        dependency_graphs,
        1000,
        grakel("WeisfeilerLehmanOptimalAssignment", n_iter=3),
    ),
    Job("all substrings, SMS", sk.SubstringKernel(), messages, 5574),
    Job("all substrings, film reviews", sk.SubstringKernel(), corpora.reviews, 2000),
    Job("subset trees, TREC", sk.SubsetTreeKernel(), corpora.questions, 5452),
    Job("partial trees, TREC", sk.PartialTreeKernel(), corpora.questions, 5452),
    Job("mismatches, DNA", sk.MismatchKernel(alphabet="dna"), DNA, 3000),
    Job("mismatches, proteins", sk.MismatchKernel(alphabet="protein"), PROTEINS, 3000),
]


def peer_time(job, samples):
    """The peer's least seconds, once its values have been checked."""
    peer, converted = job.peer, job.peer.convert(samples)
    peer.matrix(converted[:4])  # imports it, and compiles it if it needs that
    start = time.perf_counter()
    expected = peer.matrix(converted)
    first = time.perf_counter() - start
    difference = np.abs(job.kernel(samples) - expected).max()
    assert difference < peer.tolerance, f"{job.name}: {peer.name} differs by {difference}"
    if first > PEER_SECONDS:
        return first
    return min(first, best_time(partial(peer.matrix, converted), PEER_SECONDS - first))


def against_peer(job, samples, ours):
    if not find_spec(job.peer.module):
        return f"{job.peer.name} is not installed", "", ""
    theirs = peer_time(job, samples)
    return job.peer.name, f"{theirs:.3g}", as_ratio(theirs / ours)


def against_writing(job, samples, ours):
    writing = best_time(partial(np.ones, (len(samples), len(samples))))
    return f"{writing:.2g}", as_ratio(ours / writing)


def print_table(jobs, compare, *columns):
    print_header("job", "samples", "strkern, s", *columns)
    for job in jobs:
        samples = job.corpus(sized(job.size, 12))
        ours = best_time(partial(job.kernel, samples), budget=2, min_runs=3)
        print_row(job.name, f"{len(samples):,}", f"{ours:.3g}", *compare(job, samples, ours))


if __name__ == "__main__":
    argument_parser(__doc__).parse_args()
    jobs = [job for job in JOBS if corpora.DATA or job.corpus not in PUBLIC]
    raced, alone = [job for job in jobs if job.peer], [job for job in jobs if not job.peer]
    print_table(raced, against_peer, "peer", "peer, s", "ratio")
    print()
    print_table(alone, against_writing, "`numpy.ones`, s", "multiple")
