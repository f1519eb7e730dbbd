"""Runs the code in the README, the docs, the examples and the public docstrings; checks links."""

import doctest
import re
import runpy
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

import strkern

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
# The demo has a test of its own.
EXAMPLES = sorted(set(ROOT.glob("examples/*.py")) - {ROOT / "examples" / "demo.py"})
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FENCED = re.compile(r"^ *```.*?^ *```$", re.MULTILINE | re.DOTALL)
HEADING = re.compile(r"^#+ +(.*)$", re.MULTILINE)
LINK = re.compile(r"\]\(([^)\s]+)\)")


@pytest.fixture(autouse=True)
def _in_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def check(test):
    report = []
    runner = doctest.DocTestRunner(verbose=False)
    if runner.run(test, out=report.append, clear_globs=False).failed:
        pytest.fail("".join(report), pytrace=False)


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_page(page):
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        code, line = block[1], text.count("\n", 0, block.start(1))
        test = doctest.DocTestParser().get_doctest(code, {}, page.name, str(page), line)
        if test.examples:
            test.globs = namespace  # get_doctest would take a copy
            check(test)
        else:
            # The padding makes a traceback give the page's own line numbers.
            exec(compile("\n" * line + code, str(page), "exec"), namespace)


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def anchors(page):
    """Yield the anchors that GitHub gives the page's headings."""
    seen = Counter()
    for heading in HEADING.findall(prose(page)):
        anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def broken_links(page):
    broken = []
    for link in LINK.findall(re.sub(r"`[^`]*`", "", prose(page))):
        url = urlsplit(link)
        if url.scheme:
            continue
        target = page.parent / unquote(url.path) if url.path else page
        if not target.exists() or (url.fragment and unquote(url.fragment) not in anchors(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_resolve(page):
    assert broken_links(page) == []


def test_broken_links_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `b`: c\n```sh\n# comment\n```\n"
        "[good](page.md#a-b-c) [`code`](#comment) ![picture](gone.png) `f[0](x)`\n"
    )
    assert broken_links(page) == ["#comment", "gone.png"]


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda path: path.name)
def test_example(script):
    runpy.run_path(str(script), run_name="__main__")


@pytest.mark.parametrize("name", strkern.__all__)
def test_docstring(name):
    # With a module, the finder would skip methods, whose __module__ is not their class's.
    for test in doctest.DocTestFinder().find(getattr(strkern, name), name, module=False, globs={}):
        check(test)
