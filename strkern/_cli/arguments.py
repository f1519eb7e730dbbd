"""The command line's grammar and help."""

import argparse
from collections.abc import Callable

from .._version import __version__

_SPEC_HELP = """\
SPEC is a kernel's name and parameters; several are summed:
  --kernel substring:max_length=5,column=text --kernel subset-tree:column=tree"""


def _whole_number(minimum: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not text.isdecimal() or int(text) < minimum:
            raise argparse.ArgumentTypeError(f"needs a whole number of at least {minimum}")
        return int(text)

    return convert


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="strkern", description="Classify text, trees and sequences with exact kernels."
    )
    parser.add_argument("--version", action="version", version=f"strkern {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *examples: str) -> argparse.ArgumentParser:
        shown = "".join(f"  strkern {name} {example}".rstrip() + "\n" for example in examples)
        return commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=f"examples:\n{shown}\n{_SPEC_HELP}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )

    evaluate = command(
        "evaluate",
        "score a classifier on a test file, or by cross-validation",
        "",
        "train.tsv --test test.tsv",
        "reviews.tsv --folds 10 --group author",
    )
    evaluate.add_argument(
        "train", nargs="?", metavar="TRAIN", help="labelled samples (default: a bundled sample)"
    )
    split = evaluate.add_mutually_exclusive_group()
    split.add_argument("--test", metavar="FILE", help="labelled samples to score on")
    split.add_argument("--folds", type=_whole_number(2), help="cross-validate (default: 5)")
    evaluate.add_argument("--group", metavar="NAME", help="a column whose values stay in one fold")
    evaluate.add_argument("--seed", type=_whole_number(0), default=0, help="shuffles the folds")
    evaluate.add_argument("--json", action="store_true", help="print one JSON object")

    for each in commands.choices.values():
        _add_model_options(each)
        _add_reading_options(each)
    return parser


def _add_model_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the model")
    group.add_argument("--kernel", action="append", metavar="SPEC", help="default: by the columns")
    group.add_argument("--learner", choices=["svm", "perceptron"], help="default: svm")
    group.add_argument("--C", type=float, help="the SVM's price of an error (default: 10)")
    group.add_argument("--threads", type=_whole_number(1), metavar="N", help="default: all")


def _add_reading_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading files")
    group.add_argument("--label-column", metavar="NAME", help="default: label")
