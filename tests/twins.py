"""Each kernel straight from its definition: slow, exact, and sharing no code with the engines."""

import re
from collections import Counter
from fractions import Fraction

import numpy as np

COMBINE = {"count": lambda a, b: a * b, "presence": lambda a, b: 1, "intersection": min}


def gram(pair, X, Y=None, normalize=False):
    """The matrix of a twin. Fractions keep it right beyond the range of float64."""
    Y = X if Y is None else Y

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
