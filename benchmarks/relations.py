"""The tables of docs/relations.md. Needs STRKERN_DATA and WordNet. Arguments name the sections.

Results go to standard output; the scores that choose the settings go to standard error.
"""

import json
import random
import sys
from functools import cache

import numpy as np
from corpora import DATA, column, thinned
from measure import (
    argument_parser,
    best_time,
    print_header,
    print_row,
    sized,
)

import strkern as sk

N_HELD_OUT_RELATIONS, N_HELD_OUT_PAIRS = 2000, 1500
COSTS = (1, 3)

# Each recipe is a function of the parts, so that it combines kernels and their matrices alike.
RECIPES = {
    "path + between + words": lambda k: k["path"] + k["between"] + k["words"],
    "path + between + WordNet": lambda k: k["path"] + k["between"] + k["wordnet"],
    "the sum of all": lambda k: structure(k) + entities(k),
    "with a product": lambda k: structure(k) + entities(k) + structure(k) * entities(k) * 0.5,
}


def structure(parts):
    return parts["path"] + parts["between"] + parts["sentence"] * 0.5


def entities(parts):
    return parts["wordnet"] + parts["characters"] * 0.5


def relation_parts():
    def of_both(kernel):
        return (kernel.on("first") + kernel.on("second")) * 0.5

    return {
        "path": sk.PartialTreeKernel().on("path"),
        "between": sk.SubstringKernel(max_length=3, analyzer="word").on("between"),
        "sentence": sk.BagKernel(counting="presence").on("sentence"),
        "words": of_both(sk.BagKernel()),
        "wordnet": of_both(sk.BagKernel(similarity=sk.WordNetSimilarity())),
        "characters": of_both(sk.SubstringKernel(max_length=5)),
    }


def relation_sample(record):
    lemmas, (first, second) = record["lemmas"], map(tuple, record["spans"])
    parse = lemmas, record["heads"], record["relations"], record["tags"]
    return {
        "path": sk.Tree.from_dependencies(*parse, style="lct", between=(first, second)),
        "between": ["<first>", *record["words"][first[1] : second[0]], "<second>"],
        "sentence": lemmas,
        "first": " ".join(lemmas[slice(*first)]),
        "second": " ".join(lemmas[slice(*second)]),
    }


@cache
def relations(part):
    with (DATA / f"semeval/{part}.jsonl").open(encoding="utf-8") as file:
        records = [json.loads(line) for line in thinned(list(file))]
    return list(map(relation_sample, records)), np.array([record["label"] for record in records])


def relation_scores(truth, predicted):
    """Micro and macro F1 in percent, without Other.

    As the task defines them, a relation's two directions are counted together, and an answer
    with the wrong direction is an error.
    """
    true, found = (np.char.partition(labels, "(")[:, 0] for labels in (truth, predicted))
    names = sorted(set(true) - {"Other"})
    hits = np.array([np.sum((true == name) & (truth == predicted)) for name in names])
    totals = np.array([np.sum(true == name) + np.sum(found == name) for name in names])
    return 200 * hits.sum() / totals.sum(), np.mean(200 * hits / totals)


def note(*words):
    print(*words, file=sys.stderr, flush=True)


def hold_out(n_samples, n_held_out):
    order = np.random.default_rng(0).permutation(n_samples)
    n_held_out = sized(n_held_out, n_samples // 4)
    return order[n_held_out:], order[:n_held_out]


def choose_recipe(parts, X, y):
    kept, held = hold_out(len(y), N_HELD_OUT_RELATIONS)
    shuffled, n = [X[i] for i in (*kept, *held)], len(kept)
    matrices = {name: kernel(shuffled)[:, :n].astype(np.float32) for name, kernel in parts.items()}
    scores = {}
    for name, recipe in RECIPES.items():
        K = recipe(matrices).astype(float)
        for C in COSTS[: sized(None, 1)]:
            predicted = sk.KernelSVC("precomputed", C=C).fit(K[:n], y[kept]).predict(K[n:])
            _, scores[name, C] = relation_scores(y[held], predicted)
            note(f"held out: {name}, C={C}: macro F1 {scores[name, C]:.1f}")
    return max(scores, key=scores.get)


def relation_row(method, predicted):
    scores = relation_scores(relations("test")[1], predicted)
    print_row(method, *(f"{score:.1f}" for score in scores))


def paths():
    (X, y), (Z, _) = relations("train"), relations("test")
    model = sk.KernelSVC(sk.PartialTreeKernel()).fit([x["path"] for x in X], y)
    print_header("SemEval", "Micro F1", "Macro F1")
    relation_row("paths", model.predict([z["path"] for z in Z]))


def combined():
    (X, y), (Z, _), parts = relations("train"), relations("test"), relation_parts()
    name, C = choose_recipe(parts, X, y)
    kernel = RECIPES[name](parts)
    model = sk.KernelSVC("precomputed", C=C).fit(kernel(X), y)
    print_header("SemEval", "Micro F1", "Macro F1")
    relation_row(f"{name}, C={C}", model.predict(kernel(Z, X)))


def sentence_pairs(part):
    labels, scores, first, second = (column(f"sick/{part}.tsv", i, skip=1) for i in range(4))
    return list(zip(first, second, strict=True)), np.array(labels), np.array(scores, float)


def pair_scores(kernel, train, test):
    """Accuracy of entailment in percent, Pearson's r of relatedness, and the kernel used."""
    (X, labels, scores), (Z, true_labels, true_scores) = train, test
    accuracy = 100 * sk.KernelClassifier(kernel).fit(X, labels).score(Z, true_labels)
    regressor = sk.KernelRegressor(kernel).fit(X, scores)
    return accuracy, np.corrcoef(regressor.predict(Z), true_scores)[0, 1], regressor.kernel_


def with_wordnet(data):
    """Adds each pair's similarity as a column, so that all the fits share one computation.

    RBFKernel on that column equals WithinPairKernel over the smoothed bag.
    """
    pairs, labels, scores = data
    smoothed = sk.BagKernel(similarity=sk.WordNetSimilarity(), lowercase=True)
    values = smoothed.paired([a for a, _ in pairs], [b for _, b in pairs]).tolist()
    samples = [{"pair": p, "wordnet": [v]} for p, v in zip(pairs, values, strict=True)]
    return samples, labels, scores


def split_pairs(data):
    X, labels, scores = data
    return [([X[i] for i in s], labels[s], scores[s]) for s in hold_out(len(X), N_HELD_OUT_PAIRS)]


def pair_row(method, kernel, train, test):
    accuracy, correlation, _ = pair_scores(kernel, train, test)
    print_row(method, f"{accuracy:.1f}", f"{correlation:.3f}")


def sick():
    train, test = sentence_pairs("train"), sentence_pairs("test")
    print_header("SICK", "Accuracy", "Pearson")
    pair_row("the default", None, train, test)
    *plain, default = pair_scores(None, *split_pairs(train))
    note("held out: the default: {:.1f}, {:.3f}".format(*plain))

    train, kernels, correlations = with_wordnet(train), {}, {}
    for gamma in 5, 20:
        within = sk.RBFKernel(gamma=gamma).on("wordnet")
        kernels[gamma] = default.on("pair") + within + within * sk.DifferenceKernel().on("pair")
        accuracy, correlations[gamma], _ = pair_scores(kernels[gamma], *split_pairs(train))
        note(f"held out: WordNet, gamma={gamma}: {accuracy:.1f}, {correlations[gamma]:.3f}")
    gamma = max(correlations, key=correlations.get)
    pair_row(f"with WordNet, gamma={gamma}", kernels[gamma], train, with_wordnet(test))


def paired():
    n_pairs = sized(100_000, 100)
    rng, questions = random.Random(0), column("trec/train.tsv", 2, skip=1)
    X, Z = (rng.choices(questions, k=n_pairs) for _ in range(2))
    seconds = best_time(lambda: sk.SubstringKernel().paired(X, Z))
    print_header("Kernel", "Pairs of questions", "Seconds")
    print_row("`SubstringKernel()`", f"{n_pairs:,}", f"{seconds:.2f}")


def main():
    sections = {
        "paths": paths,
        "combined": combined,
        "sick": sick,
        "paired": paired,
    }
    parser = argument_parser(__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections)}; default: all")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(sections):
        parser.error(f"no such section: {', '.join(sorted(unknown))}")
    if DATA is None:
        parser.error("set STRKERN_DATA to the folder of public data")
    for name in arguments.sections or sections:
        sections[name]()
        print()


if __name__ == "__main__":
    main()
