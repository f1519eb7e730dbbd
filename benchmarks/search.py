"""`KernelNeighbors()` against TF-IDF: accuracy, whole jobs, one query, and a million names.

Needs STRKERN_DATA. The peer is from `pip install sp-matmul-rs`, the engine of string_grouper.
"""

import os
import time
from functools import partial
from importlib.util import find_spec

import numpy as np
from baselines import name_vectorizer, trigram_vectorizer
from corpora import DATA
from measure import (
    argument_parser,
    as_ratio,
    best_time,
    in_fresh_process,
    peak_megabytes,
    print_header,
    print_row,
    sized,
)

from strkern import KernelNeighbors


def lines(path):
    return path.read_text("utf-8").rstrip("\n").split("\n")


def accuracy():
    ours, theirs, best_matches = [], [], []
    for file in sorted((DATA / "joins").glob("*.tsv"))[: sized(None, 1)]:
        names = lines(file.with_suffix(".txt"))
        right, queries = zip(*(line.split("\t") for line in lines(file)[1:]), strict=True)
        right = np.array(right, int)
        found = KernelNeighbors().fit(names).search(queries, k=1)
        best = np.zeros((2, len(queries)))
        best[:, found.query] = found.score, found.match == right[found.query]
        best_matches.append(best)
        ours.append(best[1].mean())
        tfidf = name_vectorizer()
        scores = tfidf.fit_transform(names) @ tfidf.transform(queries).T
        theirs.append(np.mean(scores.toarray().argmax(axis=0) == right))
    print(f"Right in {len(ours)} joins: {np.mean(ours):.1%}; with TF-IDF {np.mean(theirs):.1%}\n")
    scores, is_right = np.hstack(best_matches)
    thresholds = 0.3, 0.5, 0.7, 0.9
    print_header("`min_score`", *thresholds)
    print_row("Queries matched", *(f"{np.mean(scores >= each):.0%}" for each in thresholds))
    print_row("Of those, right", *(f"{is_right[scores >= each].mean():.0%}" for each in thresholds))
    print()


def by_strkern(names, queries, k, min_score):
    KernelNeighbors().fit(names).search(queries, k=k, min_score=min_score)


def by_peer(names, queries, k, min_score):
    from sp_matmul_rs import sp_matmul_topn

    tfidf = trigram_vectorizer()
    rows = tfidf.fit_transform(names)
    # A name that is searched among all the names finds itself too.
    left, k = (rows, k + 1) if queries is None else (tfidf.transform(queries), k)
    sp_matmul_topn(left, rows.T.tocsr(), k, min_score or None, n_threads=os.cpu_count())


def whole_jobs(names):
    half = len(names) // 2
    jobs = {
        "pairs over 0.8, at most 20 a name": (names, None, 20, 0.8),
        "one half's best match in the other": (names[:half], names[half:], 1, 0),
        "each name's ten nearest": (names, None, 10, 0),
    }
    print_header(f"Job on {len(names):,} names", "strkern", "Peer", "Faster")
    for name, job in jobs.items():
        ours = best_time(partial(by_strkern, *job), 10)
        if find_spec("sp_matmul_rs"):
            theirs = best_time(partial(by_peer, *job), 10)
            print_row(name, f"{ours:.1f} s", f"{theirs:.1f} s", as_ratio(theirs / ours))
        else:
            print_row(name, f"{ours:.1f} s", "sp-matmul-rs is not installed", "")


def one_query(names):
    n_queries = sized(500, 10)
    queries = names[:n_queries]
    index = KernelNeighbors().fit(names[n_queries:])
    seconds = best_time(lambda: [index.search([query]) for query in queries]) / len(queries)
    print(f"\nOne query a call, for its ten nearest: {seconds * 1e3:.2f} ms")


def generated_names(names, n):
    """Two to four of the real names' words. One in ten is an earlier name, less one letter."""
    rng = np.random.default_rng(0)
    words = " ".join(names).split()
    generated = []
    for i, size in enumerate(rng.integers(2, 5, n).tolist()):
        if i % 10 < 9:
            generated.append(" ".join([words[j] for j in rng.integers(len(words), size=size)]))
        else:
            name = generated[rng.integers(i)]
            cut = rng.integers(len(name))
            generated.append(name[:cut] + name[cut + 1 :])
    return generated


def measure_duplicates(names, n, is_one_name):
    samples = names[:1] * n if is_one_name else generated_names(names, n)
    start = time.perf_counter()
    n_groups = len(np.unique(KernelNeighbors().fit(samples).duplicates()))
    return f"{n_groups:,} groups, {time.perf_counter() - start:.1f} s, {peak_megabytes():,.0f} MB"


def main():
    parser = argument_parser(__doc__)
    parser.parse_args()
    if DATA is None:
        parser.error("set STRKERN_DATA to the folder of public data")
    size = sized(1_000_000, 300)
    names = lines(DATA / "names" / "names.txt")[:size]
    accuracy()
    whole_jobs(names)
    one_query(names)
    for n, kind in (size // 5, "equal"), (size, "generated"):
        found = in_fresh_process(measure_duplicates, names, n, kind == "equal")
        print(f"Duplicates among {n:,} {kind} names: {found}")


if __name__ == "__main__":
    main()
