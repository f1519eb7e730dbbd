"""Windows expands no wildcard, and removes no mapped file."""

import os
import weakref
from pathlib import Path

import pytest

from strkern._cli.arguments import build_parser
from strkern._cli.gram import write_matrix
from strkern._cli.paths import expand_wildcards


@pytest.fixture
def expanded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("[old]").mkdir()
    for name in "b.txt", "a.txt", ".hidden.txt", "c.csv", "[old]/d.txt":
        Path(name).touch()

    def parse(line):
        arguments = build_parser().parse_args(line.split())
        expand_wildcards(arguments)
        return arguments

    return parse


def test_wildcards_give_sorted_inputs(expanded):
    arguments = expanded("evaluate c.csv *.txt --test ?.csv --test [old]/*")
    assert arguments.train == ["c.csv", "a.txt", "b.txt"]
    assert arguments.test == [["c.csv"], [os.path.join("[old]", "d.txt")]]


def test_only_inputs_are_expanded(expanded):
    arguments = expanded("gram *.csv -o *.csv --label-separator *")
    assert (arguments.file, arguments.output, arguments.label_separator) == ("c.csv", "*.csv", "*")


def test_one_input_cannot_be_several(expanded):
    with pytest.raises(ValueError, match=r"\*\.txt matches 2 files"):
        expanded("dedupe *.txt")


@pytest.mark.skipif(os.name == "nt", reason="no name has a wildcard there")
def test_a_name_is_not_a_pattern(expanded):
    Path("?.txt").touch()
    assert expanded("train ?.txt -o model").train == ["?.txt"]


def test_a_wildcard_does_not_hide_that_an_input_is_overwritten(expanded, command):
    assert "would overwrite the input" in command("train *.txt -o b.txt", status=1).err


@pytest.mark.parametrize("failure", [KeyboardInterrupt, SystemExit, OverflowError])
def test_a_draft_is_unmapped_before_it_is_removed(failure, tmp_path, monkeypatch):
    maps, unlink = [], Path.unlink

    def unlink_unless_mapped(path):
        if maps[0]() is not None:
            raise PermissionError
        unlink(path)

    def fill_rows(rows):
        cycle = [rows]
        cycle.append(cycle)
        raise MemoryError

    def fill(out):
        maps.append(weakref.ref(out))
        try:
            fill_rows(out[:1])
        except MemoryError:
            raise failure from None

    monkeypatch.setattr(Path, "unlink", unlink_unless_mapped)
    with pytest.raises(failure):
        write_matrix(tmp_path / "gram.npy", (2, 2), fill, [])
    assert os.listdir(tmp_path) == []
