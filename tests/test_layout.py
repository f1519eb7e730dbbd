"""Which parts of the package may import which."""

import re
from collections import Counter, defaultdict
from graphlib import TopologicalSorter

import pytest
from support import ROOT

PACKAGE = ROOT / "strkern"
SUFFIXES = {".py", ".pyi", ".pyx", ".pxd", ".hpp"}
SOURCES = [path.relative_to(ROOT) for path in PACKAGE.rglob("*") if path.suffix in SUFFIXES]
FROM = re.compile(r"^ *from +(\.*)([\w.]*) +c?import +(\([^)]*\)|.*)", re.MULTILINE)
PLAIN = re.compile(r"^ *c?import +(strkern[\w.]*)", re.MULTILINE)


def owner(parts):
    """The folder that holds a dotted name, or the name's module if that is at the top level."""
    while not ROOT.joinpath(*parts).is_dir():
        if len(parts) == 2 and (PACKAGE / f"{parts[1]}.py").exists():
            break
        parts = parts[:-1]
    return ".".join(parts).removesuffix(".__init__")


def imported(text, folder):
    """The owners of all that a source in `folder` imports from the package."""
    names = [tuple(name.split(".")) for name in PLAIN.findall(text)]
    for dots, module, members in FROM.findall(text):
        start = folder[: len(folder) + 1 - len(dots)] if dots else ()
        for member in re.findall(r"(?:^|[(,])\s*([\w*]+)", members):
            names.append((*start, *filter(None, module.split(".")), member))
    return {owner(name) for name in names if name[0] == "strkern"}


@pytest.fixture(scope="module")
def imports():
    graph = defaultdict(set)
    for path in SOURCES:
        own = owner(path.with_suffix("").parts)
        graph[own] |= imported((ROOT / path).read_text("utf-8"), path.parent.parts) - {own}
    return graph


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("from .._core.gram.builder cimport Engine", "strkern._core.gram"),
        ("    from .._core import (\n    gram,\n)", "strkern._core.gram"),
        ("from .graph import Graph", "strkern._graphs"),
        ("from .. import plot", "strkern.plot"),
        ("from strkern import Graph", "strkern"),
        ("cimport strkern._trees.flat as flat", "strkern._trees"),
    ],
)
def test_every_form_of_import_is_seen(line, expected):
    assert imported(line, ("strkern", "_graphs")) == {expected}


def test_no_folders_import_each_other(imports):
    assert "strkern._core.runtime" in imports["strkern._graphs"]
    TopologicalSorter(imports).prepare()  # its CycleError names the circle


def test_the_core_imports_no_family(imports):
    core = {name for name in imports if name.startswith("strkern._core")}
    assert set().union(*(imports[name] for name in core)) - {"strkern._version"} <= core


def test_no_folder_holds_over_35_source_files():
    [(folder, size)] = Counter(path.parent for path in SOURCES).most_common(1)
    assert size <= 35, folder
