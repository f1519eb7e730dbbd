"""What useless and telling columns do to ``kernel="table"``. Needs STRKERN_DATA."""

from functools import partial

import numpy as np
import pandas as pd
from contest import TASKS
from corpora import DATA
from measure import (
    argument_parser,
    best_time,
    print_header,
    print_row,
    sized,
)

from strkern import KernelClassifier


def added_columns(labels, rng):
    """A telling column agrees with the label only roughly, and a fifth of it is missing."""
    n = len(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    is_missing = rng.random(n) < 0.2
    category = np.where(rng.random(n) < 0.6, labels, rng.choice(classes, n))
    useless = {f"number {i}": rng.normal(size=n) for i in range(5)}
    useless |= {f"category {i}": rng.integers(3 + 40 * i, size=n).astype(str) for i in range(5)}
    return {
        "none": {},
        "random years": {"year": rng.integers(1900, 2020, n)},
        "ten useless": useless,
        "a telling category": {"category": np.where(is_missing, None, category)},
        "a telling number": {"number": np.where(is_missing, np.nan, rng.normal(codes, 0.6))},
    }


def main():
    parser = argument_parser(__doc__)
    parser.parse_args()
    if DATA is None:
        parser.error("set STRKERN_DATA to the folder of public data")
    size = sized(2000, 48)
    train, _ = TASKS["trec-6"]()[0]
    texts, labels = train.sample(size * 5 // 2)
    columns = added_columns(labels, np.random.default_rng(0))
    tables = {name: pd.DataFrame({"text": texts, **added}) for name, added in columns.items()}
    model = KernelClassifier("table")
    scores = [
        model.fit(table[:size], labels[:size]).score(table[size:], labels[size:])
        for table in tables.values()
    ]
    print_header("Columns added", *tables)
    print_row("Accuracy", *(f"{score:.1%}" for score in scores))
    for n in sized([5 * size, 50 * size], [size]):
        rng = np.random.default_rng(0)
        classes = rng.choice(labels, n)
        table = pd.DataFrame(
            {k: v for d in added_columns(classes, rng).values() for k, v in d.items()}
        )
        print(f"{n:,} rows of those columns: {best_time(partial(model.fit, table, classes)):.1f} s")


if __name__ == "__main__":
    main()
