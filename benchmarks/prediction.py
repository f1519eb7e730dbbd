"""How fast a fitted model scores: against its support's size, its kernel rows and TF-IDF."""

from functools import partial

import corpora
import numpy as np
from measure import best_time, print_header, print_row
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import strkern as sk

TEXT_KERNEL = sk.SubstringKernel(max_length=7, counting="presence")


def each(function, samples):
    """Seconds a call, for one sample a call."""
    return best_time(lambda: [function([x]) for x in samples]) / len(samples)


def against_support(name, kernel, samples):
    test, random, batches = samples[-2000:], np.random.default_rng(0), []
    for n in 1000, 10_000:
        support, coef = samples[:n], random.normal(size=n)
        f = kernel.expansion(support, coef)
        batches.append(best_time(partial(f, test), 3))
    one, row = each(f, test[:200]), each(lambda z: kernel(z, support) @ coef, test[:10])
    build = best_time(partial(kernel.expansion, support, coef))
    times = [f"{1e3 * seconds:.1f} ms" for seconds in batches]
    ratio, single = f"{batches[1] / batches[0]:.2f}", f"{1e6 * one:.0f} µs"
    print_row(name, *times, ratio, single, f"{row / one:.0f}×", f"{build:.2f} s")


def against_tfidf(name, texts, labels):
    train, test = texts[:-2000], texts[-2000:]
    theirs = make_pipeline(TfidfVectorizer(analyzer="char", ngram_range=(1, 7)), LinearSVC())
    models = [model.fit(train, labels[:-2000]) for model in (sk.KernelSVC(), theirs)]
    batch = [best_time(partial(model.predict, test), 3) for model in models]
    one = [each(model.predict, test[:200]) for model in models]
    print_row(
        name,
        *(f"{1e3 * batch[0]:.1f} ms", f"{batch[1] / batch[0]:.0f}×"),
        *(f"{1e6 * one[0]:.0f} µs", f"{one[1] / one[0]:.1f}×"),
    )


if __name__ == "__main__":
    batches = "2,000 samples, support 1,000", "support 10,000", "ratio"
    print_header("input", *batches, "one sample", "against its kernel row", "indexing")
    against_support("generated texts", TEXT_KERNEL, corpora.prose(12_000))
    against_support("generated trees", sk.SubsetTreeKernel(), corpora.parse_trees(12_000))
    if corpora.DATA:
        sentences = [s for review in corpora.reviews(700) for s in review.split(" . ")]
        against_support("sentences of reviews", TEXT_KERNEL, sentences[:12_000])
    print()
    print_header("input", "`predict`, 2,000 texts", "against TF-IDF", "one text", "against TF-IDF")
    texts = corpora.prose(5000)
    against_tfidf("generated texts", texts, [text.count("a") > text.count("t") for text in texts])
    if corpora.DATA:
        against_tfidf("messages", corpora.messages(), corpora.column("sms/messages.tsv", 0))
        labels = corpora.column("trec/train.tsv", 0, skip=1)
        against_tfidf("questions, 6 classes", corpora.column("trec/train.tsv", 2, skip=1), labels)
