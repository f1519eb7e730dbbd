"""The command line's grammar and help, as tables of each command's arguments."""

import argparse
import math
import re
from functools import partial
from typing import Any

from .._core.runtime import is_number
from .._version import __version__


def _whole_number(minimum: int, text: str) -> int:
    if not text.isdecimal() or int(text) < minimum:
        raise argparse.ArgumentTypeError(f"needs a whole number of at least {minimum}")
    return int(text)


def _number(low: float, high: float, text: str) -> float:
    if not (is_number(text) and math.isfinite(float(text)) and low <= float(text) <= high):
        raise argparse.ArgumentTypeError(f"needs a number from {low} to {high}, such as 0.8")
    return float(text)


def _size(text: str) -> int:
    if not (found := re.fullmatch(r"(\d+\.?\d*) ?([KMGT])(I?)B?", text.upper())):
        raise argparse.ArgumentTypeError("needs a size, such as 2GB or 800MB")
    return int(float(found[1]) * (1024 if found[3] else 1000) ** " KMGT".index(found[2]))


def _nonempty(text: str) -> str:
    """An unset shell variable must not be taken for an argument left out."""
    if not text:
        raise argparse.ArgumentTypeError("the name is empty")
    return text


def _names(text: str) -> list[str]:
    """Split it at its commas, but for those of a name in double quotes."""
    parts = re.findall(r'(?:\s*"((?:[^"]|"")+)"\s*|([^,]*)),', f"{text},")
    return [quoted.replace('""', '"') or plain for quoted, plain in parts]


def _pair(text: str) -> list[str]:
    names = [name.strip() for name in _names(text)]
    if len(names) != 2 or not all(names) or names[0].lower() == names[1].lower():
        raise argparse.ArgumentTypeError(
            "needs two different columns, such as first,second. Quote a name that has a comma, as "
            """in '"Name, in full",second'"""
        )
    return names


def _delimiter(text: str) -> str:
    return "\t" if text in ("tab", r"\t") else text


class _Once(argparse.Action):
    """Stores a value, or `const` for a flag that takes none. A second one is an error."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        given = vars(namespace).setdefault("given", {})
        if self.dest in given:
            raise argparse.ArgumentError(self, f"{given[self.dest]} is given already. Drop one")
        given[self.dest] = option_string
        setattr(namespace, self.dest, self.const if self.nargs == 0 else values)


def _value(metavar: str | None, summary: str, **settings: Any) -> dict[str, Any]:
    """Return the settings of `add_argument`. An argument comes once, unless it has an action."""
    return {"metavar": metavar, "help": summary, "action": _Once, "type": _nonempty, **settings}


_switch = partial(_value, None, nargs=0, const=True)
_count = partial(_value, "N", type=partial(_whole_number, 1))
_score = partial(_value, "S", type=partial(_number, 0, math.inf))
_columns = partial(_value, "NAME,...", type=_names, action="extend")
_files = partial(_value, "FILE", nargs="+")

_THREADS = {"--threads": _count("default: all")}
_KERNEL = {"--kernel": _value("SPEC", "default: by column", action="append"), **_THREADS}
_LEARNER = {
    **_KERNEL,
    "--learner": _value(
        None,
        "default: classifier, or svm for a --kernel of your own and one label a sample",
        choices=["svm", "perceptron", "classifier", "regressor"],
    ),
    "--class-weight": _value(None, "make rare classes count as others do", choices=["balanced"]),
    "--C": _value("C", "the price of an error, or 1/alpha for the regressor", type=float),
}
_FORMATS = "csv, tsv, label, lines, jsonl, json, parquet, xlsx, fasta, conllu, trees, svmlight-tk"
_READING = {
    "--label-column": _value("NAME", "default: label"),
    "--id-column": _value("NAME", "default: id"),
    "--label-separator": _value("C", "splits a cell into several labels", type=str),
    "--columns": _columns("the columns of samples (default: text and tree)"),
    "--format": _value("FORMAT", f"{_FORMATS} or folders"),
    "--delimiter": _value("C", "one character, or tab", type=_delimiter),
    "--header": _switch("it has one"),
    "--no-header": _switch("it has none", dest="header", const=False),
    "--encoding": _value("NAME", "such as utf-8 or cp1252"),
}
_SAMPLES = {**_READING, "--pair": _value("A,B", "two columns of text to compare", type=_pair)}
_OUTPUT = {
    "-o --output": _value("FILE", ".csv, .tsv, .jsonl, .parquet or .xlsx"),
    "--keep": _columns("add these columns of the input, or all"),
}
_RECORDS = {
    "--block": _value("COLUMN", "compare only rows that agree in it; repeatable", action="append"),
    **_OUTPUT,
    **_READING,
}
_SECOND_FILE = {"--reference-columns": _columns("the second file's names for them, in order")}
_REVIEW = {
    "--min-probability": _value("P", "of a link (default: 0.5)", type=partial(_number, 0, 1)),
    "--review": _value("FILE", "write the 50 most doubtful pairs"),
    "--reviewed": _files("such files, with yes or no in the column same", action="extend"),
}

_EVALUATE = {
    "train": _value("TRAIN", "labelled samples, or a file a class (default: bundled)", nargs="*"),
    "--test": _files("labelled samples to score on", action="append"),
    "--folds": _count("cross-validate (default: 5)", type=partial(_whole_number, 2)),
    "--model": _value("MODEL", "score this stored model on the files"),
    "--group": _value("NAME", "a column whose values stay in one fold"),
    "--seed": _count("shuffles the folds", type=partial(_whole_number, 0), default=0),
    "--json": _switch("print one JSON object"),
    "--errors": _value("FILE", "write the wrong predictions, surest first"),
    "--all-classes": _switch("report on every class, even past 20"),
}
_TRAIN = {
    "train": _value("TRAIN", "labelled samples, or a file for each class", nargs="+"),
    "-o --output": _value("MODEL", "the file to write", required=True),
    "--keep-samples": _switch("store the training samples too"),
    "--max-bytes": _count("store a compact model of at most this size"),
    "--min-df": _count("use only features that N samples have (default: 2; under 500 samples, 1)"),
    "--memory": _value("SIZE", "stay within it, such as 2GB (default: what is free)", type=_size),
    "--scheduler": _value("ADDRESS", "train on this Dask cluster"),
}
_PREDICT = {
    "model": _value("MODEL", "a file from `strkern train`, `strkern compact` or LS-GKM"),
    "file": _value("FILE", "samples, or - for standard input"),
    "--scores": _switch("print a table with the scores too"),
    "--probabilities": _switch("print a table with the probabilities too"),
    "--top": _count("print a table of the N likeliest labels"),
    "--min-score": _score(
        "leave the label empty if the best score is under S; evaluate suggests some",
        type=partial(_number, -math.inf, math.inf),
    ),
    "--explain": _switch("add the three features that speak most for it"),
    "--ids": _switch("start each line with the sample's id, or its position"),
}
_SUGGEST = {
    "model": _value("MODEL", "a stored classifier"),
    "file": _value("FILE", "samples without labels, or - for standard input"),
    "-n": _count("how many to choose (default: %(default)s)", default=100),
    "-o --output": _OUTPUT["-o --output"],
}
_GRAM = {
    "file": _value("FILE", "the samples of the rows"),
    "--against": _value("TRAIN", "those of the columns (default: FILE)"),
    "-o --output": _value("OUT", ".npy, .csv or .libsvm", required=True),
}
_COMPACT = {
    "model": _value("MODEL", "a stored classifier or regressor"),
    "train": _files("samples to fit the kept weights on, unlabelled", nargs="*", default=[]),
    "-o --output": _value("OUT", "the file to write", required=True),
    "--max-bytes": _count("the file's largest size (default: %(default)s)", default=2_000_000),
    "--min-df": _count("keep only features that N training samples have (default: 2)", default=2),
}
_MATCH = {
    "queries": _value("QUERIES", "samples, or - for standard input"),
    "reference": _value("REFERENCE", "those to search among"),
    "-k": _count("matches a query (default: 1)", default=1),
    "--min-score": _score("the least score that counts; a copy scores 1 (default: 0)"),
}
_LINK = {
    "queries": _value("LEFT", "the rows to find a partner for"),
    "reference": _value("RIGHT", "those to look among"),
    "--many": _switch("let left rows share a right row"),
}
_DEDUPE = {
    "file": _value("FILE", "samples, or - for standard input"),
    "--known": _value("FILE", "an earlier output, whose rows keep their leaders"),
    "--min-score": _score("the least score that counts; a copy scores 1 (one column: 0.8)"),
}

_COMMANDS = {
    "evaluate": _EVALUATE | _LEARNER | _SAMPLES,
    "train": _TRAIN | _LEARNER | _SAMPLES,
    "predict": _PREDICT | _OUTPUT | _THREADS | _SAMPLES,
    "suggest": _SUGGEST | _THREADS | _SAMPLES,
    "gram": _GRAM | _KERNEL | _SAMPLES,
    "compact": _COMPACT | _SAMPLES,
    "match": _MATCH | _SECOND_FILE | _KERNEL | _RECORDS,
    "link": _LINK | _SECOND_FILE | _REVIEW | _THREADS | _RECORDS,
    "dedupe": _DEDUPE | _REVIEW | _KERNEL | _RECORDS,
}
_GROUPS = {"the model": _LEARNER, "whole records": _REVIEW, "reading files": _SAMPLES}
_EXCLUSIVE = [
    {"--test", "--folds"},
    {"--scores", "--probabilities", "--top"},
    {"--keep-samples", "--max-bytes"},
    {"--columns", "--pair"},
]
# Each command's summary, and its examples.
_HELP = """\
evaluate: score a model on a test file, or by cross-validation
  strkern evaluate
  strkern evaluate train.tsv --test test.tsv
  strkern evaluate bound.train.fa free.train.fa --test bound.test.fa free.test.fa
  strkern evaluate reviews.tsv --folds 10 --group author
  strkern evaluate news.tsv --label-separator ,
  strkern evaluate ratings.tsv --learner regressor
  strkern evaluate entailment.tsv --pair premise,hypothesis
  strkern evaluate orders.csv --kernel table --errors errors.tsv
  strkern evaluate --model model.strkern test.tsv
train: train a model and store it
  strkern train train.tsv -o model.strkern
  strkern train mail.csv --label-column folder --columns subject,body -o model.strkern
  strkern train huge.csv.gz --memory 2GB -o model.strkern
predict: print a label for each sample of a file
  strkern predict model.strkern new.tsv
  strkern predict model.strkern - --scores < new.txt
  strkern predict model.strkern new.tsv --ids --probabilities
  strkern predict model.strkern new.tsv --top 3 --min-score -0.2 --explain
  strkern predict lsgkm.model.txt peaks.fa --ids --scores
suggest: choose the samples that are most worth labelling next
  strkern suggest model.strkern unlabelled.csv -n 250 -o to_label.csv
gram: write the matrix of kernel values
  strkern gram train.fasta --kernel spectrum:k=5 -o train.npy
  strkern gram test.tsv --against train.tsv -o test.libsvm
compact: make a small, quick model that holds no training sample
  strkern compact model.strkern -o small.strkern
  strkern compact model.strkern train.tsv -o tiny.strkern --max-bytes 250000
match: find the closest samples of a reference file
  strkern match new.txt known.txt
  strkern match orders.csv firms.csv --columns buyer --reference-columns name --block country -k 3
link: find the rows of two tables that describe one thing
  strkern link crm.csv billing.csv --review review.csv
  strkern link crm.csv billing.csv --reviewed review.csv --keep all -o merged.xlsx
dedupe: group the rows of a file that describe one thing
  strkern dedupe customers.csv -o groups.csv
  strkern dedupe customers.csv --known groups.csv -o today.csv
  strkern dedupe firms.csv --columns name --block country --min-score 0.7
"""
_NOTES = {
    "--kernel": """
SPEC is a kernel's name and parameters; several are summed:
  --kernel substring:max_length=5,column=text --kernel subset-tree:column=tree
--kernel semantic adds a pretrained encoder to the default.""",
    "--learner": "\n--kernel table chooses a kernel for every column.",
}


def build_parser() -> argparse.ArgumentParser:
    """Return the parser. In its result, an argument of another command is None."""
    description = "Classify and match text, trees and sequences with exact kernels."
    parser = argparse.ArgumentParser("strkern", description=description, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"strkern {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary, examples in re.findall(r"(\w+): (.*)\n((?:  .*\n)+)", _HELP):
        arguments = _COMMANDS[name]
        notes = "".join(note for flag, note in _NOTES.items() if flag in arguments)
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.epilog = f"examples:\n{examples}{notes}"
        command.formatter_class = argparse.RawDescriptionHelpFormatter
        holders: dict[str, Any] = dict.fromkeys(arguments, command)
        for title, flags in _GROUPS.items():
            holders |= dict.fromkeys(flags, command.add_argument_group(title))
        for rivals in filter(set(arguments).issuperset, _EXCLUSIVE):
            holders |= dict.fromkeys(rivals, holders[min(rivals)].add_mutually_exclusive_group())
        for flag, settings in arguments.items():
            action = holders[flag].add_argument(*flag.split(), **settings)
            parser.set_defaults(**{action.dest: None})
    return parser


def given_flags(arguments: argparse.Namespace, *names: str) -> list[str]:
    """Return the flags of those of these arguments that were given."""
    return [f"--{name.replace('_', '-')}" for name in names if vars(arguments)[name] is not None]
