"""Every public name has a numpydoc docstring that agrees with its signature."""

import inspect
import re
from functools import cached_property

import pytest
from support import ROOT

import strkern
from strkern import distributed, plot

# The library makes these and users only read them, so their fields are listed as attributes.
RESULTS = (strkern.Dataset, strkern.Explanation, strkern.Matches, strkern.Links, strkern.Groups)
NAMES = {name: getattr(strkern, name) for name in strkern.__all__} | {
    f"{module.__name__.removeprefix('strkern.')}.{name}": getattr(module, name)
    for module in (distributed, plot)
    for name in module.__all__
}


def members_of(cls):
    """Yield the public methods and properties that strkern defines, inherited ones too."""
    for name in dir(cls):
        if name.startswith("_") and name != "__call__":
            continue
        member = inspect.getattr_static(cls, name)
        if isinstance(member, property):
            function = member.fget
        elif isinstance(member, cached_property):
            function = member.func
        else:
            function = getattr(member, "__func__", member)
        if inspect.isfunction(function) and function.__module__.startswith("strkern"):
            yield function


CLASSES = [each for each in NAMES.values() if inspect.isclass(each)]
PUBLIC = NAMES | {member.__qualname__: member for cls in CLASSES for member in members_of(cls)}
# These properties return a method, so that a regressor's compact model lacks them.
SIGNATURES = {"CompactModel.decision_function": ["X"], "CompactModel.predict_proba": ["X"]}


def entries(documented, section):
    """Return the (name, type, meaning) of each entry in a section of a docstring."""
    _, *pieces = re.split(r"\n\n(\w+)\n-{3,}\n", inspect.cleandoc(documented.__doc__ or ""))
    body = dict(zip(pieces[::2], pieces[1::2], strict=True)).get(section, "")
    found = re.findall(r"^(\S.*?)(?: : (.*))?$((?:\n    .*)*)", body, re.MULTILINE)
    return [(name.lstrip("*"), kind, meaning.strip()) for name, kind, meaning in found]


def parameters_of(documented):
    names = inspect.signature(documented).parameters
    return [name for name in names if name not in ("self", "cls") and not name.startswith("_")]


def test_the_walk_finds_inherited_wrapped_and_class_methods():
    expected = {"Kernel.__call__", "Predictor.explain", "KernelTransformer.fit", "Tree.parse"}
    assert expected <= PUBLIC.keys()


@pytest.mark.parametrize("name", PUBLIC)
def test_it_opens_with_a_summary_line(name):
    summary = inspect.cleandoc(PUBLIC[name].__doc__ or "").partition("\n\n")[0]
    assert summary.endswith(".")
    assert "\n" not in summary


@pytest.mark.parametrize("name", PUBLIC)
def test_the_parameters_are_those_of_the_signature(name):
    documented = PUBLIC[name]
    expected = SIGNATURES.get(name) or parameters_of(documented)
    if documented in RESULTS:
        assert set(expected) <= {entry[0] for entry in entries(documented, "Attributes")}
    else:
        assert [entry[0] for entry in entries(documented, "Parameters")] == expected


@pytest.mark.parametrize("section", ["Parameters", "Attributes"])
@pytest.mark.parametrize("name", PUBLIC)
def test_each_entry_has_a_type_and_a_meaning(name, section):
    assert [entry for entry in entries(PUBLIC[name], section) if not all(entry)] == []


@pytest.mark.parametrize("cls", [cls for cls in CLASSES if hasattr(cls, "fit")])
def test_the_fitted_attributes_are_listed(cls):
    model = cls().fit(["win a prize", "a free prize", "see you", "see me"], [1, 1, 0, 0])
    fitted = {name for name in vars(model) if name.endswith("_") and not name.startswith("_")}
    assert fitted <= {entry[0] for entry in entries(cls, "Attributes")}


def test_the_reference_indexes_every_name():
    index = (ROOT / "docs" / "reference.md").read_text("utf-8").partition("\n## ")[0]
    assert [name for name in NAMES if f"`{name}`" not in index] == []
