"""Which part of Python's library is a docstring from? strkern against TF-IDF, both untuned."""

import ast
import platform
import sysconfig
import textwrap
import time
from pathlib import Path

import numpy as np
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from strkern import KernelClassifier

SOURCES = {
    "asyncio": "asyncio/*.py",
    "decimal": "_pydecimal.py",
    "email": "email/**/*.py",
    "importlib": "importlib/**/*.py",
    "logging": "logging/*.py",
}
DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
MIN_WORDS = 8
N_FOLDS = 5


def docstrings(path):
    """The prose of a file's docstrings, up to the first doctest. The file is parsed, never run."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, DOCUMENTED):
            words = (ast.get_docstring(node) or "").partition(">>>")[0].split()
            if len(words) >= MIN_WORDS:
                yield " ".join(words)


def read_sample():
    """Distinct docstrings, and the package of each."""
    library, labels = Path(sysconfig.get_path("stdlib")), {}
    for label, pattern in SOURCES.items():
        paths = sorted(library.glob(pattern))
        if not paths:
            raise SystemExit(f"The demo reads the source of {label}, which is not in {library}.")
        for path in paths:
            labels |= dict.fromkeys(docstrings(path), label)
    return list(labels), np.array(list(labels.values()))


def near_copies(texts):
    """A group for each text. Two are in one group if they share half of the words in either."""
    words = CountVectorizer(binary=True).fit_transform(texts)
    shared = (words @ words.T).toarray()
    either = shared.diagonal()[:, None] + shared.diagonal() - shared
    return connected_components(2 * shared >= either, directed=False)[1]


def tfidf():
    features = make_union(
        TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2)),
        TfidfVectorizer(sublinear_tf=True, ngram_range=(2, 5), analyzer="char_wb"),
    )
    return make_pipeline(features, LinearSVC(random_state=0))


def main():
    texts, labels = read_sample()
    splitter = StratifiedGroupKFold(N_FOLDS, shuffle=True, random_state=0)
    folds = list(splitter.split(texts, labels, near_copies(texts)))
    print("Which package is a docstring from?", ", ".join(SOURCES))
    print(
        f"The sample is {len(texts):,} distinct docstrings of {MIN_WORDS} words or more, from the "
        f"standard library of\nthis Python ({platform.python_version()}). It is cross-validated in "
        f"{N_FOLDS} folds, with near-copies kept in one fold.\n"
    )
    for name, model in (
        ("strkern's KernelClassifier()", KernelClassifier()),
        ("word and character TF-IDF, LinearSVC", tfidf()),
    ):
        start = time.perf_counter()
        predicted = cross_val_predict(model, texts, labels, cv=folds)
        seconds = time.perf_counter() - start
        print(f"{name:38}accuracy {np.mean(predicted == labels):.1%} in {seconds:.1f} s")
    print("\nThe README compares them on nine public tasks as well.")

    train, test = folds[0]
    model = KernelClassifier().fit([texts[i] for i in train], labels[train])
    short = [i for i in test if len(texts[i]) < 160 and labels[i] not in texts[i].lower()]
    shown = short[model.predict_proba([texts[i] for i in short]).max(axis=1).argmax()]
    text = texts[shown]
    print("\nThe surest of the short held-out docstrings that do not name their package:\n")
    print(textwrap.fill(text, 90, initial_indent="    ", subsequent_indent="    "))
    why = model.explain(text)
    chance = model.predict_proba([text]).max()
    print(f"\nPredicted: {why.label}, with probability {chance:.2f}. It is from {labels[shown]}.")
    print("The words with the largest shares of that score:\n")
    for word, share in sorted(word_shares(text, why), key=lambda pair: -abs(pair[1]))[:5]:
        print(f"    {share:+.2f}  {word}")


def word_shares(text, explanation):
    """An explanation splits a score over spans of the text; this adds them up for each word."""
    shares = dict.fromkeys(words := text.split(" "), 0.0)
    for _, (start, _), share in explanation.parts:
        shares[words[text.count(" ", 0, start)]] += share
    return shares.items()


if __name__ == "__main__":
    main()
