"""Corpora of any size: generated, from Python's own library, or public data in STRKERN_DATA."""

import ast
import os
import random
import re
import sysconfig
from itertools import accumulate, islice
from pathlib import Path

from measure import sized

from strkern import Tree

DATA = Path(os.environ["STRKERN_DATA"]) if "STRKERN_DATA" in os.environ else None
WORDNET = Path("/usr/share/wordnet")
RESIDUES = "ACDEFGHIKLMNPQRSTVWY"


def zipf(n):
    return list(accumulate(1 / rank for rank in range(1, n + 1)))


def prose(n, n_words=15):
    """Texts whose letters and words both follow Zipf's law."""
    rng, letters = random.Random(0), "etaoinshrdlucmfwypvbgkqjxz"
    words = [
        "".join(rng.choices(letters, cum_weights=zipf(26), k=rng.randint(2, 8)))
        for _ in range(sized(20_000, 300))
    ]
    weights = zipf(len(words))
    sizes = [rng.randint(n_words // 2, 3 * n_words // 2) for _ in range(n)]
    return [" ".join(rng.choices(words, cum_weights=weights, k=size)) for size in sizes]


def documents(n):
    return prose(n, n_words=sized(400, 30))


def sequences(n, length, alphabet):
    rng = random.Random(0)
    return ["".join(rng.choices(alphabet, k=length)) for _ in range(n)]


def variants(n, length=800):
    """Copies of one protein, with three substitutions each."""
    rng, [original] = random.Random(1), sequences(1, length, RESIDUES)
    changes = [{rng.randrange(length): rng.choice(RESIDUES) for _ in range(3)} for _ in range(n)]
    return ["".join(change.get(i, r) for i, r in enumerate(original)) for change in changes]


def windows(n, length=1000, step=1):
    [text] = sequences(1, n * step + length, RESIDUES)
    return [text[i * step : i * step + length] for i in range(n)]


def modules():
    """The source of the modules of Python's standard library that have 2 to 40 kB."""
    root = Path(sysconfig.get_path("stdlib"))
    paths = [
        path
        for path in sorted(root.rglob("*.py"))
        if not {"site-packages", "data", "encodings"} & set(path.parts)
        and 2_000 < path.stat().st_size < sized(40_000, 3_000)
    ]
    random.Random(0).shuffle(paths)
    return (path.read_text("utf-8", "replace") for path in paths)


def source_code(n):
    return [source for source, _ in zip(modules(), range(n), strict=False)]


def syntax_trees(n):
    def convert(node):
        words = [value for _, value in ast.iter_fields(node) if isinstance(value, str)]
        return Tree(type(node).__name__, [*words, *map(convert, ast.iter_child_nodes(node))])

    return [str(convert(ast.parse(source))) for source in source_code(n)]


def parse_trees(n):
    """Sentences of a random grammar with Zipfian rules and words."""
    rng, phrases, tags = random.Random(0), ["NP", "VP", "PP", "S", "AP"], ["D", "N", "V", "P", "A"]
    rules = {
        p: [rng.choices(phrases + tags, k=rng.randint(2, 3)) for _ in range(30)] for p in phrases
    }
    rule_weights, word_weights = zipf(30), zipf(2000)

    def grow(label, depth):
        if label in tags or depth == 0:
            return f"({label} {label}{rng.choices(range(2000), cum_weights=word_weights)[0]})"
        [rule] = rng.choices(rules[label], cum_weights=rule_weights)
        return f"({label} {' '.join(grow(child, depth - 1) for child in rule)})"

    return [f"(ROOT {grow('S', 5)})" for _ in range(n)]


def thinned(rows, n_tiny=120):
    """Return the rows, or in a tiny run a few from all over, since some files are sorted by class.

    Files of one length keep the same rows, and so stay aligned.
    """
    n_kept = sized(len(rows), n_tiny)
    if n_kept >= len(rows):
        return rows
    return [rows[i] for i in sorted(random.Random(0).sample(range(len(rows)), n_kept))]


def shortened(texts):
    """Return the texts, or in a tiny run their beginnings."""
    return [text[: sized(None, 60)] for text in texts]


def column(name, index, skip=0):
    """One column of a public tab-separated file."""
    lines = (DATA / name).read_text("utf-8").rstrip("\n").split("\n")
    return [line.split("\t")[index] for line in thinned(lines[skip:])]


def messages(n=None):
    return column("sms/messages.tsv", 1)[:n]


def reviews(n=None):
    return shortened(column("reviews/reviews.tsv", 1)[:n])


def rated_sentences(part):
    """The sentiment treebank's sentences in "train" or "test", and their scores from 0 to 4."""
    trees = column(f"sentiment/{part}.txt", 0)
    texts = [" ".join(re.findall(r" ([^()]+)\)", tree)) for tree in trees]
    return texts, [int(tree[1]) for tree in trees]


def questions(n=None):
    return column("trec/train.tsv", 3, skip=1)[:n]


def varied_questions(n):
    """TREC's trees, drawn with replacement and with a fifth of the words changed; their classes."""
    rng, leaf = random.Random(0), re.compile(r"[^\s()]+(?=\))")
    trees, labels = questions(), column("trec/train.tsv", 0, skip=1)
    words = leaf.findall(" ".join(trees))

    def vary(match):
        return rng.choice(words) if rng.random() < 0.2 else match[0]

    drawn = rng.choices(range(len(trees)), k=n)
    return [leaf.sub(vary, trees[i]) for i in drawn], [labels[i] for i in drawn]


def glosses():
    """WordNet's glosses, labelled by lexicographer file: (X, y) of 100,000, and of the rest."""
    synsets = []
    for part in "noun", "verb", "adj", "adv":
        with (WORDNET / f"data.{part}").open(encoding="latin-1") as file:
            for line in islice(file, 0, None, sized(1, 800)):
                fields, _, gloss = line.partition("|")
                if not fields.startswith(" "):  # the licence is indented
                    synsets.append((" ".join(gloss.split()), fields.split()[1]))
    random.Random(0).shuffle(synsets)
    X, y = map(list, zip(*synsets, strict=True))
    n_train = sized(100_000, 100)
    return (X[:n_train], y[:n_train]), (X[n_train:], y[n_train:])
