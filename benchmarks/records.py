"""`link` and `dedupe` with no settings: F1 on public tables, and the cost of N generated people.

Needs STRKERN_DATA. The peer is from `pip install splink`, and gets rules written for these people.
"""

import time
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pandas as pd
from corpora import DATA
from measure import (
    argument_parser,
    in_fresh_process,
    peak_megabytes,
    print_header,
    print_row,
    sized,
)
from sklearn.metrics import pair_confusion_matrix

from strkern import dedupe, link

TO_LINK = "people", "papers", "software", "electronics"
TO_DEDUPLICATE = "customers", "citations", "restaurants"
NAMES = "given_name", "surname", "address_1", "address_2", "suburb"
CODES = "postcode", "date_of_birth", "soc_sec_id"


def read_table(name):
    """Return the rows, and the thing that each describes."""
    rows = pd.read_csv(DATA / "records" / f"{name}.csv.gz", dtype=str)
    entities = rows.pop("entity").to_numpy(int)
    kept = entities < sized(np.inf, 100)
    return rows[kept], entities[kept]


def pairwise_f1(entities, groups):
    (_, wrong), (missed, found) = pair_confusion_matrix(entities, groups)
    return f"{200 * found / (2 * found + wrong + missed):.1f}"


def public_tables():
    print_header("Tables", "Call", "Rows", "F1")
    for name in TO_LINK:
        left, of_left = read_table(f"{name}-left")
        right, of_right = read_table(f"{name}-right")
        links = link(left, right)
        found = np.count_nonzero(of_left[links.left] == of_right[links.right])
        f1 = 200 * found / (len(links) + np.isin(of_left, of_right).sum())
        print_row(name, "`link`", f"{len(left):,} and {len(right):,}", f"{f1:.1f}")
    for name in TO_DEDUPLICATE:
        rows, entities = read_table(name)
        print_row(name, "`dedupe`", f"{len(rows):,}", pairwise_f1(entities, dedupe(rows).leader))
    print()


def mistyped(cell, rng):
    """Return the cell emptied, or with one character dropped or replaced."""
    if pd.isna(cell) or rng.random() < 1 / 3:
        return None
    position = rng.integers(len(cell))
    typed = "" if rng.random() < 0.5 else cell[rng.integers(len(cell))]
    return cell[:position] + typed + cell[position + 1 :] or None


def generated_people(n):
    """The public people's fields, mixed. One row in five is a copy, with two fields mistyped."""
    rng = np.random.default_rng(0)
    public, _ = read_table("people-left")
    n_people = n - n // 5
    fields = {name: rng.choice(public[name].to_numpy(object), n_people) for name in public}
    # The public ones are too few to tell so many people apart.
    days = np.datetime64("1930-01-01") + rng.integers(80 * 365, size=n_people)
    fields["date_of_birth"] = [str(day).replace("-", "") for day in days]
    fields["soc_sec_id"] = list(map(str, rng.integers(10**6, 10**7, n_people)))
    entities = np.concatenate([np.arange(n_people), rng.integers(n_people, size=n - n_people)])
    cells = pd.DataFrame(fields).to_numpy(object)[entities]
    for row in cells[n_people:]:
        for column in rng.choice(len(row), 2, replace=False):
            row[column] = mistyped(row[column], rng)
    order = rng.permutation(n)
    return pd.DataFrame(cells[order], columns=list(fields)), entities[order]


def by_strkern(people):
    return dedupe(people).leader


def by_splink(people):
    import splink
    from splink import comparison_library as library

    by_number = splink.block_on("soc_sec_id")
    by_birth = splink.block_on("surname", "date_of_birth")
    by_place = splink.block_on("given_name", "postcode")
    comparisons = [library.ExactMatch("street_number"), library.ExactMatch("state")]
    comparisons += [library.JaroWinklerAtThresholds(name, 0.9) for name in NAMES]
    comparisons += [library.DamerauLevenshteinAtThresholds(name, 1) for name in CODES]
    settings = splink.SettingsCreator(
        link_type="dedupe_only",
        comparisons=comparisons,
        blocking_rules_to_generate_predictions=[by_number, by_birth, by_place],
    )
    table = splink.DuckDBAPI().register(people.reset_index(names="unique_id"))
    model = splink.Linker(table, settings, log_level="ERROR")
    model.training.estimate_probability_two_random_records_match([by_number], recall=0.8)
    model.training.estimate_u_using_random_sampling(max_pairs=sized(1e6, 1e4))
    model.training.estimate_parameters_using_expectation_maximisation(by_number)
    model.training.estimate_parameters_using_expectation_maximisation(by_birth)
    likely = model.inference.predict(threshold_match_probability=0.5)
    clusters = model.clustering.cluster_pairwise_predictions_at_threshold(likely, 0.5)
    return clusters.as_pandas_dataframe().set_index("unique_id").sort_index()["cluster_id"]


def measure_people(tool, n):
    """The peak includes the table itself, and the time excludes imports."""
    import_module(tool.lower())
    people, entities = generated_people(n)
    start = time.perf_counter()
    groups = by_splink(people) if tool == "Splink" else by_strkern(people)
    seconds = time.perf_counter() - start
    return f"{seconds:.1f} s", f"{peak_megabytes():,.0f} MB", pairwise_f1(entities, groups)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("sizes", nargs="*", type=int, metavar="N", help="by default, 300,000")
    parser.add_argument("--no-peer", action="store_true", help="do not run Splink")
    arguments = parser.parse_args()
    if DATA is None:
        parser.error("set STRKERN_DATA to the folder of public data")
    public_tables()
    print_header("Generated people", "Tool", "Time", "Peak memory", "F1")
    for n in arguments.sizes or [sized(300_000, 300)]:
        for tool in ["strkern"] if arguments.no_peer else ["strkern", "Splink"]:
            if find_spec(tool.lower()):
                print_row(f"{n:,}", tool, *in_fresh_process(measure_people, tool, n))
            else:
                print_row(f"{n:,}", f"{tool} is not installed", "", "", "")


if __name__ == "__main__":
    main()
