"""Runs the code in the README, the docs, the examples and the public docstrings; checks links."""

import doctest
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sysconfig
from collections import Counter
from itertools import filterfalse
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

import strkern

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = sorted(ROOT.glob("examples/*.py"))
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# The tests run after all that these do.
SETUP = re.compile(r"make |pip install |sudo apt install |\. \.venv/|cd build/demo$")
TEAMS = ["billing", "delivery", "account", "returns"]
FENCED = re.compile(r"^ *```.*?^ *```$", re.MULTILINE | re.DOTALL)
HEADING = re.compile(r"^#+ +(.*)$", re.MULTILINE)
LINK = re.compile(r"\]\(([^)\s]+)\)")


@pytest.fixture(autouse=True)
def _in_a_copy_of_the_data(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples" / "data", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)


def check(test):
    report = []
    runner = doctest.DocTestRunner(verbose=False)
    if runner.run(test, out=report.append, clear_globs=False).failed:
        pytest.fail("".join(report), pytrace=False)


def shell(command):
    """Return what the command prints. Skip the rest of the page if it needs what is not here."""
    if not shutil.which("bash") or os.name == "nt":
        pytest.skip("the examples are for a POSIX shell")
    if command.startswith("svm-") and not shutil.which("svm-train"):
        pytest.skip("needs Debian's libsvm-tools")
    if "--kernel semantic" in command:
        try:
            strkern.EmbeddingKernel().diag(["a text"])
        except FileNotFoundError:
            pytest.skip("the default encoder cannot be downloaded")
    bash = ["bash", "-o", "pipefail", "-c", command]
    done = subprocess.run(bash, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, f"{command}\n{done.stderr}"
    return done.stdout


def check_console(session):
    """Each command follows "$ ", and its output follows it. "..." stands for any text."""
    for step in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]:
        command, _, expected = step.partition("\n")
        printed = shell(command)
        assert doctest.OutputChecker().check_output(expected, printed, doctest.ELLIPSIS), printed


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_page(page):
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, code, line = block[1], block[2], text.count("\n", 0, block.start(2))
        if language == "sh":
            for command in filterfalse(SETUP.match, code.splitlines()):
                shell(command)
        elif language == "console":
            check_console(code)
        elif language != "python":
            assert language in ("text", "json")
        elif code.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(code, {}, page.name, str(page), line)
            test.globs = namespace  # get_doctest would take a copy
            check(test)
        else:
            # The padding makes a traceback give the page's own line numbers.
            exec(compile("\n" * line + code, str(page), "exec"), namespace)


@pytest.mark.parametrize("session", ["$ echo one\ntwo\n", "$ echo one\n", "$ false | cat\n"])
def test_a_wrong_session_is_found(session):
    with pytest.raises(AssertionError):
        check_console(session)


def test_the_demo_predicts_and_links():
    printed = shell(f"sh {shlex.quote(str(ROOT / 'examples' / 'demo.sh'))}")
    assert strkern.load("model.strkern").predict(["my invoice is wrong"]).tolist() == ["billing"]
    assert re.findall(r"^T30\d\t(\w+)", printed, re.MULTILINE) == TEAMS
    links = dict(re.findall(r"^(C\d),(B\d+),", printed, re.MULTILINE))
    assert links == {"C1": "B12", "C2": "B11", "C4": "B15", "C5": "B16", "C7": "B14", "C8": "B17"}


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
