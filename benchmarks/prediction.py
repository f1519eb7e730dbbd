"""How fast a fitted `KernelSVC` predicts, against character TF-IDF with `LinearSVC`."""

from functools import partial

import corpora
from baselines import character_classifier
from measure import (
    argument_parser,
    as_ratio,
    best_time,
    print_header,
    print_row,
    sized,
)

import strkern as sk


def batch_size():
    return sized(2000, 20)


def times(model, samples, labels):
    """Seconds for the last samples in one call, and for one a call, after training on the rest."""
    n_train = len(samples) - batch_size()
    predict = model.fit(samples[:n_train], labels[:n_train]).predict
    test = samples[n_train:]
    singles = [[sample] for sample in test[:100]]
    batch = best_time(partial(predict, test), min_runs=2)
    return batch, best_time(lambda: list(map(predict, singles)), 0.5) / len(singles)


def report(name, samples, labels, are_texts=True):
    batch, one = times(sk.KernelSVC(), samples, labels)
    ratios = "", ""
    if are_texts:
        their_batch, their_one = times(character_classifier(), samples, labels)
        ratios = as_ratio(their_batch / batch), as_ratio(their_one / one)
    trained = f"{len(samples) - batch_size():,}"
    print_row(name, trained, f"{1e3 * batch:.1f}", ratios[0], f"{1e6 * one:.0f}", ratios[1])


def main():
    argument_parser(__doc__).parse_args()
    faster = "faster than TF-IDF"
    print_header(
        "input", "trained on", f"{batch_size():,} samples, ms", faster, "one sample, µs", faster
    )
    for size in sized([1000, 10_000], [50]):
        texts = corpora.prose(size + batch_size())
        report("generated texts", texts, [text.count("a") > text.count("t") for text in texts])
    if corpora.DATA:
        report("SMS", corpora.messages(), corpora.column("sms/messages.tsv", 0))
        labels = corpora.column("trec/train.tsv", 0, skip=1)
        report("TREC questions, 6 classes", corpora.column("trec/train.tsv", 2, skip=1), labels)
        trees = list(map(sk.Tree.parse, corpora.questions()))
        report("their parse trees", trees, labels, are_texts=False)


if __name__ == "__main__":
    main()
