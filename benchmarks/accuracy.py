"""The accuracy tables of the docs. Needs STRKERN_DATA. Arguments name the sections to run.

The table goes to standard output; chosen parameters, coverage and skipped rows to standard error.
Optional: WordNet, and `pip install grakel onnxruntime "tokenizers>=1" huggingface_hub`.
"""

import re
from functools import cache, partial

import corpora
import numpy as np
from baselines import tunable_tfidf
from corpora import DATA, column, thinned
from measure import (
    argument_parser,
    print_header,
    print_row,
    sized,
)
from sklearn.model_selection import PredefinedSplit, RepeatedStratifiedKFold, StratifiedKFold
from sklearn.preprocessing import normalize
from tuning import Task, accuracy, note, svm, svms

import strkern as sk

ENCODER = "Xenova/all-MiniLM-L6-v2"  # the ONNX copy of sentence-transformers/all-MiniLM-L6-v2
WORD = re.compile(r"LEX##([^()]*)::[^():]*")
COSTS, LINEAR_COSTS = (1, 10, 100), (0.1, 1, 10, 100)
MUTAG_COSTS, MUTAG_ROUNDS = (*COSTS, 1000), [1, 3, 5]
# The default, and the value in KeLP's question-classification example.
LEAF_WEIGHTS = {"grct": [1, 5], "lct": [1, 0.2]}


def row(data, tasks, method, models, costs=COSTS, published=""):
    scores = [accuracy(models, costs, task) for task in tasks]
    print_row(data, method, *[*scores, ""][:2], published)


def trec_column(index, prefix=""):
    parts = (column(f"trec/{prefix}{part}.tsv", index, skip=1) for part in ("train", "test"))
    return [cell for part in parts for cell in part]


def trec_row(method, models, **options):
    coarse, fine = np.array(trec_column(0)), np.array(trec_column(1))
    n_train = len(column("trec/train.tsv", 0, skip=1))
    folds = [np.split(np.arange(len(coarse)), [n_train])]
    row("TREC", [Task(coarse, folds), Task(fine, folds)], method, models, **options)


def trec_trees(style):
    """In dependency trees, `LEX##how::w` becomes `how`, which a lexicon can look up."""
    if style == "constituency":
        return trec_column(3)
    return [WORD.sub(r"\1", tree) for tree in trec_column(1, f"{style}_")]


@cache
def encoder():
    """A function from texts to unit vectors, or None if the model cannot be had."""
    try:
        from huggingface_hub import hf_hub_download
        from onnxruntime import InferenceSession
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(hf_hub_download(ENCODER, "tokenizer.json")).compile()
        session = InferenceSession(hf_hub_download(ENCODER, "onnx/model.onnx"))
    except (ImportError, OSError) as error:
        note(f"Cannot load {ENCODER}: {error}")
        return None

    def encode(text):
        ids = np.array([tokenizer.encode(text, padding=None).ids], np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        wanted = {each.name: inputs[each.name] for each in session.get_inputs()}
        return session.run(None, wanted)[0][0].mean(axis=0, dtype=float)

    return lambda texts: normalize([encode(text) for text in texts])


def word_tfidfs(texts):
    return {
        f"words 1-{n}, binary={binary}": tunable_tfidf(texts, ngram_range=(1, n), binary=binary)
        for n in (1, 2)
        for binary in (False, True)
    }


def all_tfidfs(texts):
    return word_tfidfs(texts) | {
        "characters": tunable_tfidf(texts, analyzer="char", ngram_range=(1, 5))
    }


def default_text_gram(texts):
    return sk.SubstringKernel(max_length=7, counting="presence")(texts)


def trec_text():
    texts = trec_column(2)
    trec_row("TF-IDF, `LinearSVC`", all_tfidfs(texts), costs=(1, 10))
    text = default_text_gram(texts)
    trec_row("text: `SubstringKernel`", {"default": svm(text)})
    both = text + sk.SubsetTreeKernel()(trec_trees("constituency"))
    trec_row("text + tree", {"default": svm(both)})


def trec_tree():
    for kernel, published in (sk.SubtreeKernel, ""), (sk.SubsetTreeKernel, 91.4):
        for style in "constituency", "grct":
            models = svms(kernel, trec_trees(style), decay=[0.4, 0.1, 0.8])
            beside = published if style == "grct" else ""
            trec_row(f"`{kernel.__name__}`, {style}", models, published=beside)
    for style, published in ("constituency", ""), ("grct", 91.0), ("lct", ""):
        weights = LEAF_WEIGHTS.get(style, [1, 5])
        models = svms(sk.PartialTreeKernel, trec_trees(style), leaf_weight=weights)
        trec_row(f"`PartialTreeKernel`, {style}", models, published=published)


def smoothed_rows(name, make_lexicon):
    tokens = [word for tree in trec_column(1, "grct_") for word in WORD.findall(tree)]
    words, counts = np.unique(tokens, return_counts=True)
    lexicon = make_lexicon(words.tolist())
    dense, sparse = lexicon._known_vectors(words.tolist())
    known = dense.any(axis=1) | (np.diff(sparse.indptr) > 0)
    note(
        f"{name}: {known.mean():.1%} of {len(words):,} distinct words, "
        f"{counts[known].sum() / counts.sum():.1%} of {counts.sum():,} occurrences; "
        f"most missed: {words[~known][np.argsort(-counts[~known])[:6]].tolist()}"
    )
    for style, smooth, published in ("grct", "leaves", ""), ("lct", "all", 94.0):
        kernel = partial(sk.PartialTreeKernel, similarity=lexicon, smooth=smooth)
        models = svms(kernel, trec_trees(style), leaf_weight=LEAF_WEIGHTS[style])
        trec_row(f"`PartialTreeKernel`, {style}, {name}", models, published=published)


def trec_wordnet():
    try:
        wordnet = sk.WordNetSimilarity()
    except FileNotFoundError as error:
        note(f"Skipping the two TREC rows smoothed with WordNet. {error}")
        return
    smoothed_rows("WordNet", lambda words: wordnet)


def trec_vectors():
    if (embed := encoder()) is None:
        note("Skipping the two TREC rows smoothed with word vectors.")
        return
    smoothed_rows(
        "word vectors",
        lambda words: sk.VectorSimilarity(dict(zip(words, embed(words), strict=True))),
    )


def trec_embeddings():
    if (embed := encoder()) is None:
        note('Skipping the TREC rows "embeddings" and "text + tree + embeddings".')
        return
    texts = trec_column(2)
    vectors = embed(texts)
    trec_row("embeddings: `RBFKernel`", svms(sk.RBFKernel, vectors, gamma=[1, 0.5, 2]))
    both = default_text_gram(texts) + sk.SubsetTreeKernel()(trec_trees("constituency"))
    rbf = sk.RBFKernel()(vectors)
    models = {f"weight {weight}": svm(both + weight * rbf) for weight in (1, 2, 4)}
    trec_row("text + tree + embeddings", models)


def text_rows(data, task, texts, baselines, **grid):
    row(data, [task], "TF-IDF, `LinearSVC`", baselines, LINEAR_COSTS)
    row(data, [task], "`KernelSVC()`, untuned", {"default": svm(default_text_gram(texts))}, [10])
    kernel = partial(sk.SubstringKernel, counting="presence")
    models = svms(kernel, texts, **grid)
    models |= svms(kernel, texts, analyzer=["word"], max_length=[1, 2])
    row(data, [task], "`SubstringKernel`", models)


def reviews():
    labels, texts = np.array(column("reviews/reviews.tsv", 0)), corpora.reviews()
    task = Task(labels, list(PredefinedSplit(np.arange(len(texts)) // sized(200, 40)).split()))
    text_rows("Reviews", task, texts, word_tfidfs(texts), max_length=[5, 7, 10])


def sms():
    # One copy of each message, so that none is tested after being trained on.
    unique = dict(zip(column("sms/messages.tsv", 1), column("sms/messages.tsv", 0), strict=True))
    texts, labels = list(unique), np.array(list(unique.values()))
    task = Task(labels, list(StratifiedKFold(5, shuffle=True, random_state=0).split(texts, labels)))
    text_rows("SMS", task, texts, all_tfidfs(texts), max_length=[3, 5, 7])


def molecules():
    """MUTAG's labels, and each molecule as (atoms, edges, bonds), the edges in both directions."""

    def read(name):
        return np.loadtxt(DATA / "mutag" / f"MUTAG_{name}.txt", int, delimiter=",")

    owner, atoms = read("graph_indicator"), read("node_labels")
    edges, bonds = read("A") - 1, read("edge_labels")
    graphs = []
    for number in np.unique(owner):
        nodes, inside = np.flatnonzero(owner == number), owner[edges[:, 0]] == number
        pairs = list(map(tuple, (edges[inside] - nodes[0]).tolist()))
        graphs.append((atoms[nodes].tolist(), pairs, bonds[inside].tolist()))
    return np.array(thinned(read("graph_labels"), 60)), thinned(graphs, 60)


def mutag_task(labels):
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=3, random_state=0).split(labels, labels)
    return Task(labels, list(folds), StratifiedKFold(3, shuffle=True, random_state=0))


def mutag():
    labels, graphs = molecules()
    mutag_row, rounds = partial(row, "MUTAG", [mutag_task(labels)], costs=MUTAG_COSTS), MUTAG_ROUNDS
    plain = [sk.Graph(atoms, edges) for atoms, edges, _ in graphs]
    bonded = [sk.Graph(*graph) for graph in graphs]
    for suffix, samples in ("", plain), (", with bond types", bonded):
        models = svms(sk.WeisfeilerLehmanKernel, samples, n_iter=rounds)
        mutag_row(f"`WeisfeilerLehmanKernel`{suffix}", models)
    try:
        import grakel
    except ImportError as error:
        note(f"Skipping the three MUTAG rows of GraKeL: {error}")
        return
    theirs = [[set(edges), dict(enumerate(atoms))] for atoms, edges, _ in graphs]

    def rival(name):
        return lambda **options: getattr(grakel, name)(normalize=True, **options).fit_transform

    for name in "WeisfeilerLehman", "WeisfeilerLehmanOptimalAssignment":
        mutag_row(f"GraKeL's `{name}`", svms(rival(name), theirs, n_iter=rounds))
    mutag_row("GraKeL's `ShortestPath`", svms(rival("ShortestPath"), theirs))
    gaps = [
        rival("WeisfeilerLehman")(n_iter=n)(theirs) - sk.WeisfeilerLehmanKernel(n)(plain)
        for n in rounds
    ]
    note(f"The two Weisfeiler-Lehman kernels differ by at most {np.abs(gaps).max():.0e}")


TREC = trec_text, trec_tree, trec_wordnet, trec_vectors, trec_embeddings
SECTIONS = {run.__name__.replace("_", "-"): run for run in (*TREC, reviews, sms, mutag)}

if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; by default all")
    names = parser.parse_args().sections or SECTIONS
    if unknown := [name for name in names if name not in SECTIONS]:
        parser.error(f"no section {unknown[0]!r}; choose from {', '.join(SECTIONS)}")
    if DATA is None:
        parser.error("set STRKERN_DATA to the folder of the public data")
    print_header("Data", "Method", "Accuracy, %", "50 classes, %", "Published, %")
    for name in names:
        SECTIONS[name]()
