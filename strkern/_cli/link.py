"""``strkern link``, which finds the rows of two tables that describe one thing."""

from argparse import Namespace

from .._core.runtime import counted
from .._records import linking
from . import tell
from .records import open_two, pair_table
from .reviews import min_probability, naming_ids, read_answers, review_table, write_with_review


def link(arguments: Namespace) -> None:
    left, right = open_two(arguments.queries, arguments.reference, arguments)
    answers = read_answers(arguments.reviewed, left, right)
    with naming_ids(left.ids, right.ids):
        proposals = linking.link(
            left.table(),
            right.table(),
            blocks=left.block_names,
            one_to_one=not arguments.many,
            reviewed=answers,
            min_probability=0,
            n_threads=arguments.threads,
        )
    # A pair that was answered "no" has the probability 0.
    is_link = (proposals.probability >= min_probability(arguments)) & (proposals.probability > 0)
    rows = range(len(left.ids))
    linked = proposals.left[is_link].tolist()
    partners = dict(zip(linked, proposals.right[is_link].tolist(), strict=True))
    probabilities = dict(zip(linked, proposals.probability[is_link].tolist(), strict=True))
    others = list(map(partners.get, rows))
    table = pair_table(left, right, rows, others, list(map(probabilities.get, rows)))
    table += [*left.kept(rows), *right.kept(others, "right_")]
    review = review_table(left, right, proposals, answers)
    write_with_review(arguments, table, review, proposals.weights)
    tell(f"{counted(len(linked), 'link')} for {counted(len(rows), 'row')} of {left.file.name}")
