"""How fast a fitted `KernelSVC` predicts, against character TF-IDF with `LinearSVC`."""

from functools import partial

import corpora
from baselines import character_classifier
from measure import as_ratio, best_time, print_header, print_row

import strkern as sk

BATCH = 2000


def times(model, samples, labels):
    """Seconds for the last samples in one call, and for one a call, after training on the rest."""
    predict, test = model.fit(samples[:-BATCH], labels[:-BATCH]).predict, samples[-BATCH:]
    singles = [[sample] for sample in test[:100]]
    batch = best_time(partial(predict, test), min_runs=2)
    return batch, best_time(lambda: list(map(predict, singles)), 0.5) / len(singles)


def report(name, samples, labels, are_texts=True):
    batch, one = times(sk.KernelSVC(), samples, labels)
    ratios = "", ""
    if are_texts:
        their_batch, their_one = times(character_classifier(), samples, labels)
        ratios = as_ratio(their_batch / batch), as_ratio(their_one / one)
    trained = f"{len(samples) - BATCH:,}"
    print_row(name, trained, f"{1e3 * batch:.1f}", ratios[0], f"{1e6 * one:.0f}", ratios[1])


def main(sizes=(1000, 10_000)):
    faster = "faster than TF-IDF"
    print_header("input", "trained on", f"{BATCH:,} samples, ms", faster, "one sample, µs", faster)
    for size in sizes:
        texts = corpora.prose(size + BATCH)
        report("generated texts", texts, [text.count("a") > text.count("t") for text in texts])
    if corpora.DATA:
        report("SMS", corpora.messages(), corpora.column("sms/messages.tsv", 0))
        labels = corpora.column("trec/train.tsv", 0, skip=1)
        report("TREC questions, 6 classes", corpora.column("trec/train.tsv", 2, skip=1), labels)
        trees = list(map(sk.Tree.parse, corpora.questions()))
        report("their parse trees", trees, labels, are_texts=False)


if __name__ == "__main__":
    main()
