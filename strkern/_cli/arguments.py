"""The command line's grammar and help."""

import argparse
import math
import re
from collections.abc import Callable

from .._core.runtime.text import is_number
from .._version import __version__
from .parser import Parser

_SPEC_HELP = """\
SPEC is a kernel's name and parameters; several are summed:
  --kernel substring:max_length=5,column=text --kernel subset-tree:column=tree
--kernel semantic adds a pretrained encoder to the default."""


def _whole_number(minimum: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not text.isdecimal() or int(text) < minimum:
            raise argparse.ArgumentTypeError(f"needs a whole number of at least {minimum}")
        return int(text)

    return convert


def _score(text: str) -> float:
    if not is_number(text) or not 0 <= float(text) < math.inf:
        raise argparse.ArgumentTypeError("needs a number of at least 0, such as 0.8")
    return float(text)


def _probability(text: str) -> float:
    if not is_number(text) or not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError("needs a number from 0 to 1, such as 0.9")
    return float(text)


def _threshold(text: str) -> float:
    if not is_number(text):
        raise argparse.ArgumentTypeError("needs a number, such as one that evaluate prints")
    return float(text)


def _names(text: str) -> list[str]:
    """Split it at its commas, but for those of a name in double quotes."""
    return [
        quoted.replace('""', '"') or plain
        for quoted, plain in re.findall(r'(?:\s*"((?:[^"]|"")+)"\s*|([^,]*)),', f"{text},")
    ]


def _path(text: str) -> str:
    """An unset shell variable must not be taken for an argument left out."""
    if not text:
        raise argparse.ArgumentTypeError("the name is empty")
    return text


def _pair(text: str) -> list[str]:
    names = [name.strip() for name in _names(text)]
    if len(names) != 2 or not all(names) or names[0].lower() == names[1].lower():
        raise argparse.ArgumentTypeError(
            "needs two different columns, such as first,second. Quote a name that has a comma, as "
            """in '"Name, in full",second'"""
        )
    return names


def build_parser() -> argparse.ArgumentParser:
    parser = Parser(
        prog="strkern",
        description="Classify and match text, trees and sequences with exact kernels.",
    )
    parser.add_argument("--version", action="version", version=f"strkern {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *examples: str) -> argparse.ArgumentParser:
        shown = "".join(f"  strkern {name} {example}".rstrip() + "\n" for example in examples)
        return commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=f"examples:\n{shown}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )

    evaluate = command(
        "evaluate",
        "score a model on a test file, or by cross-validation",
        "",
        "train.tsv --test test.tsv",
        "bound.train.fa free.train.fa --test bound.test.fa free.test.fa",
        "reviews.tsv --folds 10 --group author",
        "news.tsv --label-separator ,",
        "ratings.tsv --learner regressor",
        "entailment.tsv --pair premise,hypothesis",
        "orders.csv --kernel table --errors errors.tsv",
        "--model model.strkern test.tsv",
    )
    evaluate.add_argument(
        "train",
        type=_path,
        nargs="*",
        metavar="TRAIN",
        help="labelled samples, or a file for each class (default: a bundled sample)",
    )
    split = evaluate.add_mutually_exclusive_group()
    split.add_argument(
        "--test",
        action="append",
        type=_path,
        nargs="+",
        metavar="FILE",
        help="labelled samples to score on",
    )
    split.add_argument("--folds", type=_whole_number(2), help="cross-validate (default: 5)")
    evaluate.add_argument(
        "--model", type=_path, metavar="MODEL", help="score this stored model on the files"
    )
    evaluate.add_argument("--group", metavar="NAME", help="a column whose values stay in one fold")
    evaluate.add_argument("--seed", type=_whole_number(0), default=0, help="shuffles the folds")
    evaluate.add_argument("--json", action="store_true", help="print one JSON object")
    evaluate.add_argument(
        "--errors", type=_path, metavar="FILE", help="write the wrong predictions, surest first"
    )
    evaluate.add_argument(
        "--all-classes", action="store_true", help="report on every class, even past 20"
    )

    train = command(
        "train",
        "train a model and store it",
        "train.tsv -o model.strkern",
        "mail.csv --label-column folder --columns subject,body -o model.strkern",
    )
    train.add_argument(
        "train", nargs="+", metavar="TRAIN", help="labelled samples, or a file for each class"
    )
    train.add_argument("-o", "--output", required=True, metavar="MODEL", help="the file to write")

    stored = train.add_mutually_exclusive_group().add_argument
    stored("--keep-samples", action="store_true", help="store the training samples too")
    stored("--max-bytes", type=_whole_number(1), metavar="N", help="store a compact model")
    summary = "use only features that N samples have (default: 2; under 500 samples, 1)"
    train.add_argument("--min-df", type=_whole_number(1), metavar="N", help=summary)

    predict = command(
        "predict",
        "print a label for each sample of a file",
        "model.strkern new.tsv",
        "model.strkern - --scores < new.txt",
        "model.strkern new.tsv --ids --probabilities",
        "model.strkern new.tsv --top 3 --min-score -0.2 --explain",
        "lsgkm.model.txt peaks.fa --ids --scores",
    )
    predict.add_argument(
        "model", metavar="MODEL", help="a file from `strkern train`, `strkern compact` or LS-GKM"
    )
    predict.add_argument("file", metavar="FILE", help="samples, or - for standard input")
    table = predict.add_mutually_exclusive_group()
    table.add_argument("--scores", action="store_true", help="print a table with the scores too")
    table.add_argument(
        "--probabilities", action="store_true", help="print a table with the probabilities too"
    )
    table.add_argument(
        "--top", type=_whole_number(1), metavar="K", help="print a table of the K likeliest labels"
    )
    predict.add_argument(
        "--min-score",
        type=_threshold,
        metavar="S",
        help="leave the label empty if the best score is under S; evaluate suggests some",
    )
    predict.add_argument(
        "--explain", action="store_true", help="add the three features that speak most for it"
    )
    predict.add_argument(
        "--ids", action="store_true", help="start each line with the sample's id, or its position"
    )

    gram = command(
        "gram",
        "write the matrix of kernel values",
        "train.fasta --kernel spectrum:k=5 -o train.npy",
        "test.tsv --against train.tsv -o test.libsvm",
    )
    gram.add_argument("file", metavar="FILE", help="the samples of the rows")
    gram.add_argument(
        "--against", type=_path, metavar="TRAIN", help="those of the columns (default: FILE)"
    )
    gram.add_argument("-o", "--output", required=True, metavar="OUT", help=".npy, .csv or .libsvm")

    compact = command(
        "compact",
        "make a small, quick model that holds no training sample",
        "model.strkern -o small.strkern",
        "model.strkern -o tiny.strkern --max-bytes 250000",
    )
    compact.add_argument("model", metavar="MODEL", help="a stored classifier or regressor")
    compact.add_argument("train", nargs="*", metavar="FILE", help="samples to fit it again on")
    _add_reading_options(compact, has_pair=True)
    compact.add_argument("-o", "--output", required=True, metavar="OUT", help="the file to write")
    compact.add_argument(
        "--max-bytes",
        type=_whole_number(1),
        default=2_000_000,
        metavar="N",
        help="the largest size of the file (default: %(default)s)",
    )
    compact.add_argument(
        "--min-df",
        type=_whole_number(1),
        default=2,
        metavar="N",
        help="keep only features that N training samples have (default: %(default)s)",
    )

    match = command(
        "match",
        "find the closest samples of a reference file",
        "new.txt known.txt",
        "orders.csv firms.csv --columns buyer --reference-columns name --block country -k 3",
    )
    match.add_argument(
        "queries", type=_path, metavar="QUERIES", help="samples, or - for standard input"
    )
    match.add_argument("reference", type=_path, metavar="REFERENCE", help="those to search among")
    match.add_argument(
        "-k", type=_whole_number(1), default=1, metavar="N", help="matches a query (default: 1)"
    )

    link = command(
        "link",
        "find the rows of two tables that describe one thing",
        "crm.csv billing.csv --review review.csv",
        "crm.csv billing.csv --reviewed review.csv --keep all -o merged.xlsx",
    )
    link.add_argument("queries", type=_path, metavar="LEFT", help="the rows to find a partner for")
    link.add_argument("reference", type=_path, metavar="RIGHT", help="those to look among")
    link.add_argument("--many", action="store_true", help="let left rows share a right row")
    link.set_defaults(kernel=None)

    dedupe = command(
        "dedupe",
        "group the rows of a file that describe one thing",
        "customers.csv -o groups.csv",
        "customers.csv --known groups.csv -o today.csv",
        "firms.csv --columns name --block country --min-score 0.7",
    )
    dedupe.add_argument("file", type=_path, metavar="FILE", help="samples, or - for standard input")
    dedupe.add_argument(
        "--known",
        type=_path,
        metavar="FILE",
        help="an earlier output, whose rows keep their leaders",
    )

    for each in match, link:
        each.add_argument(
            "--reference-columns",
            action="extend",
            type=_names,
            metavar="NAME,...",
            help="the second file's names for the columns, in the same order",
        )
    for each, default in (match, "0"), (dedupe, "0.8 for one column"):
        summary = f"the least score that counts; a copy scores 1 (default: {default})"
        each.add_argument("--min-score", type=_score, metavar="S", help=summary)
    for each in match, link, dedupe:
        summary = "compare only rows that agree in this column; may be repeated"
        each.add_argument("--block", action="append", type=_path, metavar="COLUMN", help=summary)
    for each in link, dedupe:
        _add_record_options(each)
    for each in predict, match, link, dedupe:
        _add_output_options(each)
    for each in evaluate, train, predict, gram, match, link, dedupe:
        learns = each in (evaluate, train)
        _add_model_options(each, has_kernel=each not in (predict, link), learns=learns)
        _add_reading_options(each, has_pair=each not in (match, link, dedupe))
    return parser


def _add_record_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("whole records").add_argument
    add("--min-probability", type=_probability, metavar="P", help="of a link (default: 0.5)")
    add("--review", type=_path, metavar="FILE", help="write the 50 most doubtful pairs")
    summary = "such files, with yes or no in the column same"
    add("--reviewed", action="extend", nargs="+", type=_path, metavar="FILE", help=summary)


def _add_output_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the output").add_argument
    add("-o", "--output", type=_path, metavar="FILE", help=".csv, .tsv, .jsonl, .parquet or .xlsx")
    summary = "add these columns of the input, or all"
    add("--keep", action="extend", type=_names, metavar="NAME,...", help=summary)


def _add_model_options(parser: argparse.ArgumentParser, has_kernel: bool, learns: bool) -> None:
    group = parser.add_argument_group("the model")
    if has_kernel:
        parser.epilog = f"{parser.epilog}\n{_SPEC_HELP}"
        group.add_argument("--kernel", action="append", metavar="SPEC", help="default: by column")
    if learns:
        parser.epilog = f"{parser.epilog}\n--kernel table chooses a kernel for every column."
        group.add_argument(
            "--learner",
            choices=["svm", "perceptron", "classifier", "regressor"],
            help="default: classifier, or svm for a --kernel of your own and one label a sample",
        )
        group.add_argument(
            "--class-weight", choices=["balanced"], help="make rare classes count as common ones do"
        )
        group.add_argument(
            "--C",
            type=float,
            help="the price of an error, or 1/alpha for the regressor (default: the learner's)",
        )
    group.add_argument("--threads", type=_whole_number(1), metavar="N", help="default: all")


def _add_reading_options(parser: argparse.ArgumentParser, has_pair: bool) -> None:
    group = parser.add_argument_group("reading files", "By default these are found from the file.")
    group.add_argument("--label-column", metavar="NAME", help="default: label")
    group.add_argument("--id-column", type=_path, metavar="NAME", help="default: id")
    group.add_argument("--label-separator", metavar="C", help="splits a cell into several labels")
    samples = group.add_mutually_exclusive_group()
    samples.add_argument(
        "--columns",
        action="extend",
        type=_names,
        metavar="NAME,...",
        help="the columns of samples (default: text and tree)",
    )
    if has_pair:
        samples.add_argument(
            "--pair",
            type=_pair,
            metavar="A,B",
            help="two columns of text to compare with each other",
        )
    else:
        parser.set_defaults(pair=None)
    group.add_argument(
        "--format",
        help="csv, tsv, label, lines, jsonl, json, parquet, xlsx, fasta, conllu, trees, "
        "svmlight-tk or folders",
    )
    group.add_argument(
        "--delimiter",
        type=lambda text: "\t" if text in ("tab", r"\t") else text,
        help="one character, or tab",
    )
    for flag, const, says in (
        ("--header", True, "it has one"),
        ("--no-header", False, "it has none"),
    ):
        group.add_argument(
            flag, action="store_const", const=const, default=None, dest="header", help=says
        )
    group.add_argument("--encoding", help="such as utf-8 or cp1252")
