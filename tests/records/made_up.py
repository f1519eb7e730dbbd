"""Generated tables, whose true groups are known."""

import random

import numpy as np
import pandas as pd


def _words(rng, n, length):
    letters = lambda: rng.choice("bcdfghklmnprstvz") + rng.choice("aeiou")  # noqa: E731
    return ["".join(letters() for _ in range(length)) for _ in range(n)]


def people(n, seed=0):
    rng = random.Random(0)
    given, family, streets, towns = (_words(rng, size, 3) for size in (150, 900, 300, 40))
    rng = random.Random(seed)
    rows = [
        {
            "name": f"{rng.choice(given)} {rng.choice(family)}",
            "street": f"{rng.randint(1, 200)} {rng.choice(streets)} road",
            "town": rng.choice(towns),
            "phone": str(rng.randrange(10**8, 10**9)),
        }
        for _ in range(n)
    ]
    return pd.DataFrame(rows, dtype=object)


def spoiled(table, seed=0, n_cells=2):
    """Each row loses a letter in some cells, or a whole cell."""
    rng = random.Random(seed)
    rows = table.to_dict("records")
    for row in rows:
        for name in rng.choices(list(row), k=n_cells):
            cell = row[name] or " "
            at = rng.randrange(len(cell))
            row[name] = None if rng.random() < 0.2 else cell[:at] + cell[at + 1 :]
    return pd.DataFrame(rows, dtype=object)


def two_tables(n=400, n_shared=200, n_cells=2):
    """Return left, right, and each left row's partner or -1."""
    left = people(n, 1)
    right = pd.concat([spoiled(left[:n_shared], 0, n_cells), people(n - n_shared, 2)])
    order = np.random.default_rng(0).permutation(n)
    partners = np.where(np.arange(n) < n_shared, np.argsort(order), -1)
    return left, right.iloc[order].reset_index(drop=True), partners


def one_table(n=400, n_copies=200):
    """Return the table, and each row's entity."""
    originals = people(n, 1)
    sources = np.random.default_rng(0).integers(n // 3, size=n_copies)
    table = pd.concat([originals, spoiled(originals.iloc[sources])])
    order = np.random.default_rng(1).permutation(len(table))
    return table.iloc[order].reset_index(drop=True), np.append(np.arange(n), sources)[order]


def link_f1(links, partners):
    n_right = np.sum(partners[links.left] == links.right)
    return 2 * n_right / (len(links) + np.sum(partners >= 0))


def group_f1(leaders, entities):
    found, true = (np.triu(each[:, None] == each, 1) for each in (leaders, entities))
    return 2 * np.sum(found & true) / (found.sum() + true.sum())
