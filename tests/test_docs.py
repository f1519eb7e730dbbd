"""Runs the code in the README, the docs, the examples and the public docstrings."""

import doctest
import re
import runpy
from pathlib import Path

import pytest

import strkern

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# The demo has a test of its own.
EXAMPLES = sorted(set(ROOT.glob("examples/*.py")) - {ROOT / "examples" / "demo.py"})
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)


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


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda path: path.name)
def test_example(script):
    runpy.run_path(str(script), run_name="__main__")


@pytest.mark.parametrize("name", strkern.__all__)
def test_docstring(name):
    # With a module, the finder would skip methods, whose __module__ is not their class's.
    for test in doctest.DocTestFinder().find(getattr(strkern, name), name, module=False, globs={}):
        check(test)
