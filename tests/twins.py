"""Each kernel straight from its definition: slow, exact, and sharing no code with the engines."""

import re
import unicodedata
from collections import Counter
from fractions import Fraction
from functools import cache
from itertools import combinations, pairwise, product
from math import comb, floor, inf, prod

import numpy as np

COMBINE = {"count": lambda a, b: a * b, "presence": lambda a, b: 1, "intersection": min}


def _remembering(pair):
    known = {}

    def remembered(x, z):
        if (id(x), id(z)) not in known:
            known[id(x), id(z)] = pair(x, z)
        return known[id(x), id(z)]

    return remembered


def gram(pair, X, Y=None, normalize=False):
    """The matrix of a twin. Fractions keep it right beyond the range of float64."""
    Y, pair = X if Y is None else Y, _remembering(pair)

    def value(x, z):
        raw = Fraction(pair(x, z))
        if not normalize:
            return float(raw)
        norms = Fraction(pair(x, x)) * Fraction(pair(z, z))
        return float(raw * raw / norms) ** 0.5 * (-1 if raw < 0 else 1) if norms else 0.0

    return np.array([[value(x, z) for z in Y] for x in X]).reshape(len(X), len(Y))


def substrings(x, min_length=1, max_length=None):
    lengths = range(min_length, min(max_length or len(x), len(x)) + 1)
    return Counter(tuple(x[i : i + n]) for n in lengths for i in range(len(x) - n + 1))


def substring(x, z, min_length=1, max_length=None, decay=1, counting="count"):
    in_x, in_z = substrings(x, min_length, max_length), substrings(z, min_length, max_length)
    by_length = Counter()
    for s in in_x.keys() & in_z.keys():
        by_length[len(s)] += COMBINE[counting](in_x[s], in_z[s])
    return sum(Fraction(decay) ** length * total for length, total in by_length.items())


def subsequence(x, z, min_length=1, max_length=3, decay=0.5, similarity=None):
    def spelled(text, n):
        weights = Counter()
        for places in combinations(range(len(text)), n):
            weights[tuple(text[i] for i in places)] += Fraction(decay) ** (
                places[-1] - places[0] + 1
            )
        return weights

    total = 0
    for n in range(min_length, max_length + 1):
        in_x, in_z = spelled(x, n), spelled(z, n)
        if similarity is None:
            total += sum(weight * in_z[s] for s, weight in in_x.items())
        else:
            total += sum(
                in_x[s] * in_z[t] * prod(map(similarity, s, t)) for s in in_x for t in in_z
            )
    return total


def windows(x, n):
    """N stands for an ambiguity code."""
    return [x[i : i + n] for i in range(len(x) - n + 1) if "N" not in x[i : i + n]]


def mismatch(x, z, k, mismatches, alphabet):
    def near(kmer, text):
        distances = (sum(a != b for a, b in zip(kmer, w, strict=True)) for w in windows(text, k))
        return sum(distance <= mismatches for distance in distances)

    return sum(near(kmer, x) * near(kmer, z) for kmer in product(alphabet, repeat=k))


def gapped_kmer(x, z, length, gaps, reverse_complement=False):
    def features(text):
        strands = [text, opposite(text)]
        return Counter(
            (kept, *(window[i] for i in kept))
            for strand in strands[: 1 + reverse_complement]
            for window in windows(strand, length)
            for kept in combinations(range(length), length - gaps)
        )

    in_z = features(z)
    return sum(count * in_z[feature] for feature, count in features(x).items())


def hamming(u, v):
    return sum(a != b for a, b in zip(u, v, strict=True))


def opposite(x):
    return x[::-1].translate(str.maketrans("ACGT", "TGCA"))


@cache
def gkm_weight(m, length, gaps, filter):
    k = length - gaps
    if filter == "none":
        return comb(length - m, k)
    g = [
        sum(
            (-1) ** i * 3 ** (j - i) * comb(d, i) * comb(length - d, j - i)
            for j in range(k + 1)
            for i in range(j + 1)
        )
        for d in range(length + 1)
    ]
    if filter == "truncated":
        g = [value if min(g[: d + 1]) > 0 else 0 for d, value in enumerate(g)]
    u, v = "A" * length, "C" * m + "A" * (length - m)
    total = sum(g[hamming(s, u)] * g[hamming(s, v)] for s in product("ACGT", repeat=length))
    return Fraction(total, 16**length)


def gkm_pairs(
    x,
    z,
    length,
    gaps,
    mismatches=None,
    filter="truncated",
    center_weight=None,
    half_life=50.0,
    reverse_complement=True,
):
    """For each pair of windows, its worth and the positions of z that share it."""

    def placed(text):
        n = len(text) - length + 1
        for i in range(n):
            p, window = 1, text[i : i + length].upper()
            if center_weight:
                fallen = center_weight * 2 ** (-abs(i - n // 2) / half_life)
                p = min(center_weight, floor(fallen) + 1)
            if "N" not in window:
                yield window, p, range(i, i + length)

    in_z = list(placed(z))
    if reverse_complement:
        in_z += [(opposite(v), q, places[::-1]) for v, q, places in in_z]
    for (u, p, _), (v, q, places) in product(placed(x), in_z):
        if (m := hamming(u, v)) <= (min(3, gaps) if mismatches is None else mismatches):
            agreeing = [i for i, a, b in zip(places, u, v, strict=True) if a == b]
            yield p * q * gkm_weight(m, length, gaps, filter), agreeing


def gkm(x, z, **options):
    return sum(worth for worth, _ in gkm_pairs(x, z, **options))


def weighted_degree(x, z, degree):
    return sum(
        Fraction(2 * (degree - d + 1), degree * (degree + 1))
        for d in range(1, degree + 1)
        for i in range(min(len(x), len(z)) - d + 1)
        if x[i : i + d] == z[i : i + d] and "N" not in x[i : i + d]
    )


def nested(text):
    """A tree in brackets as (label, children)."""
    stack = [[]]
    for opening, word in re.findall(r"\(\s*([^\s()]+)|([^\s()]+|\))", text, re.ASCII):
        if opening:
            stack.append([opening])
        elif word == ")":
            label, *children = stack.pop()
            stack[-1].append((label, tuple(children)))
        else:
            stack[-1].append((word, ()))
    return stack[0][0]


def nodes(tree):
    return [tree, *(node for child in tree[1] for node in nodes(child))]


def over_nodes(delta, x, z):
    in_x, in_z = Counter(nodes(nested(x))), Counter(nodes(nested(z)))
    return sum(m * n * delta(u, v) for u, m in in_x.items() for v, n in in_z.items())


def production(node):
    return node[0], [child[0] for child in node[1]]


def subset_tree(x, z, decay=0.4):
    def delta(u, v):
        if not u[1] or production(u) != production(v):
            return 0
        value = Fraction(decay)
        for a, b in zip(u[1], v[1], strict=True):
            value *= 1 + delta(a, b)
        return value

    return over_nodes(delta, x, z)


def subtree(x, z, decay=0.4):
    def delta(u, v):
        return Fraction(decay) ** sum(bool(node[1]) for node in nodes(u)) if u == v and u[1] else 0

    return over_nodes(delta, x, z)


def partial_tree(x, z, decay=0.4, depth_decay=0.4, leaf_weight=1, similarity=None, smooth="leaves"):
    def match(u, v):
        if similarity and (smooth == "all" or not (u[1] or v[1])):
            return similarity(u[0], v[0])
        return u[0] == v[0] and not (similarity and not (u[1] and v[1]))

    @cache
    def delta(u, v):
        if not match(u, v):
            return 0
        total = decay**2 * leaf_weight ** (((not u[1]) + (not v[1])) / 2)
        for n in range(1, min(len(u[1]), len(v[1])) + 1):
            for a, b in product(
                combinations(range(len(u[1])), n), combinations(range(len(v[1])), n)
            ):
                skipped = a[-1] - a[0] + b[-1] - b[0] + 2 - 2 * n
                pairs = zip(a, b, strict=True)
                total += decay**skipped * prod(delta(u[1][i], v[1][j]) for i, j in pairs)
        return match(u, v) * depth_decay * total

    return over_nodes(delta, x, z)


def colours(graph, n_iter):
    edges = zip(graph.edges, graph.edge_labels or [None] * len(graph.edges), strict=True)
    arcs = {(*ends, label) for edge, label in edges for ends in (edge, edge[::-1])}
    labels, counts = list(graph.labels), Counter()
    for step in range(n_iter + 1):
        counts.update((step, label) for label in labels)
        labels = [
            (label, frozenset(Counter((e, labels[b]) for a, b, e in arcs if a == v).items()))
            for v, label in enumerate(labels)
        ]
    return counts


def weisfeiler_lehman(x, z, n_iter):
    return bag(colours(x, n_iter), colours(z, n_iter))


def optimal_assignment(x, z, n_iter):
    return bag(colours(x, n_iter), colours(z, n_iter), "intersection")


def paths(graph):
    """By Floyd and Warshall's method."""
    labels, distance = graph.labels, {ends: 1 for e in graph.edges for ends in (e, e[::-1])}
    for via, u, v in product(range(len(labels)), repeat=3):
        if (u, via) in distance and (via, v) in distance:
            distance[u, v] = min(distance.get((u, v), inf), distance[u, via] + distance[via, v])
    return Counter((labels[u], labels[v], d) for (u, v), d in distance.items() if u != v)


def shortest_path(x, z):
    return bag(paths(x), paths(z))


def dot(x, z):
    return sum(Fraction(a) * Fraction(b) for a, b in zip(x, z, strict=True))


def tanimoto(x, z, base=dot):
    divisor = base(x, x) + base(z, z) - base(x, z)
    return Fraction(base(x, z)) / divisor if divisor else 0


def bag(x, z, counting="count", similarity=None):
    x, z = +Counter(x), +Counter(z)
    if similarity:
        return sum(x[a] * similarity(a, b) * z[b] for a in x for b in z)
    return sum(COMBINE[counting](Fraction(x[a]), Fraction(z[a])) for a in x.keys() & z.keys())


def within_pair(x, z, base, gamma=5):
    return np.exp(-gamma * float(base(*x) - base(*z)) ** 2)


def only_in(pair):
    """(member, token) for each token that the other member lacks."""
    return {(m, token) for m in (0, 1) for token in pair[m] if token not in pair[1 - m]}


def difference(x, z):
    return len(only_in(x) & only_in(z))


def plain_fold(text):
    kept = []
    letter = None
    for character in unicodedata.normalize("NFKD", text).casefold().replace("ı", "i"):
        if not unicodedata.combining(character):
            letter = character
        if (letter, character) != ("i", "\u0307"):
            kept.append(character)
    return unicodedata.normalize("NFKC", "".join(kept))


def _without_stroke(letter):
    name = unicodedata.name(letter).split(" WITH ")[0].removesuffix(" BAR").replace(" BARRED", "")
    try:
        plain = unicodedata.lookup(name)
    except KeyError:
        return letter
    return letter if plain == letter else plain_loose(plain)[0]


def _arabic_or_hebrew(character):
    if character.isdecimal():
        return str(unicodedata.digit(character))
    variants = {
        "": "\u0640",
        "\u0627": "\u0671",
        "\u0629": "\u06c3",
        "\u0643": "\u06a9\u06aa",
        "\u0647": "\u06be\u06c1\u06d5",
        "\u064a": "\u0649\u06cc\u06d2",
    }
    return next((plain for plain, others in variants.items() if character in others), character)


def plain_loose(text):
    visible = [
        character
        for character in re.sub("[\u200b™℠℡℻🅪🅫🅬]", " ", text)
        if unicodedata.category(character) != "Cf"
        and not re.search("VARIATION SELECTOR|GRAPHEME JOINER", unicodedata.name(character, ""))
    ]
    kept = []
    keeps_marks = False
    for character in unicodedata.normalize("NFD", plain_fold("".join(visible))):
        category = unicodedata.category(character)
        script = unicodedata.name(character, "").partition(" ")[0]
        if category[0] == "M":
            kept += [character] if keeps_marks else []
        elif (
            category[0] in "PSZ"
            or category == "Cc"
            or character in "\u02b9\u02ba\u02bb\u02bc\u02bd\u02be\u02bf\u02c8\u02ee\ua78c"
        ):
            kept.append(" ")
            keeps_marks = False
        elif script in ("ARABIC", "HEBREW", "ARABIC-INDIC", "EXTENDED"):
            kept.append(_arabic_or_hebrew(character))
            keeps_marks = False
        elif script in ("LATIN", "GREEK", "CYRILLIC", "DIGIT"):
            kept.append(_without_stroke(character))
            keeps_marks = False
        else:
            kept.append(character)
            keeps_marks = True
    return unicodedata.normalize("NFC", " ".join("".join(kept).split()))


def knot_shares(x, knots):
    if x is None:
        return {"missing": 1}
    for low, high in pairwise(knots):
        if low <= x <= high:
            return {low: (high - x) / (high - low), high: (x - low) / (high - low)}
    return {knots[0] if x < knots[0] else knots[-1]: 1}


def number(x, z, knots):
    x, z = knot_shares(x, knots), knot_shares(z, knots)
    return sum(share * z.get(knot, 0) for knot, share in x.items())
