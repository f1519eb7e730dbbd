"""TF-IDF, as every benchmark runs it.

`tfidf_classifier` is the baseline. The others are for the jobs that it does not fit: tuning,
timing a kernel's own n-grams, and matching names.
"""

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC


def tfidf_classifier(multilabel=False):
    """Return an untuned `LinearSVC` on word 1–2-grams and character 2–5-grams."""
    features = make_union(
        TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2)),
        TfidfVectorizer(sublinear_tf=True, ngram_range=(2, 5), analyzer="char_wb"),
    )
    learner = LinearSVC(random_state=0)
    if multilabel:
        learner = OneVsRestClassifier(learner)
    return make_pipeline(features, learner)


def tunable_tfidf(texts, **options):
    """Return a model for `tuning.accuracy`.

    The texts are counted once; the vocabulary and its weights come from the training rows.
    """
    words = None if "analyzer" in options else r"\w+|[^\w\s]"
    counts = CountVectorizer(token_pattern=words, **options).fit_transform(texts)

    def model(labels, train, test, costs):
        seen = counts[:, counts[train].getnnz(axis=0) > 0]
        weigh = TfidfTransformer(sublinear_tf=True).fit(seen[train])
        known, unknown = weigh.transform(seen[train]), weigh.transform(seen[test])
        for C in costs:
            linear = LinearSVC(C=C, max_iter=10_000, random_state=0)
            yield linear.fit(known, labels[train]).predict(unknown)

    return model


def character_classifier():
    """Return a `LinearSVC` on the character 1–7-grams that `KernelSVC()` compares."""
    return make_pipeline(TfidfVectorizer(analyzer="char", ngram_range=(1, 7)), LinearSVC())


def name_vectorizer():
    """Return the peer for the accuracy of matching names."""
    return TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True)


def trigram_vectorizer():
    """Return the peer for the speed of matching names: trigrams, as in string_grouper."""
    return TfidfVectorizer(analyzer="char", ngram_range=(3, 3), dtype=np.float32)
