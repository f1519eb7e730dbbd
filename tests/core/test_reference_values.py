"""Values from papers, other tools and brute force. Each line of the file gives its source."""

import json
from pathlib import Path

import pytest

import strkern

LINES = Path(__file__).with_name("reference_values.jsonl").read_text("utf-8").splitlines()
CALLS = list(map(json.loads, LINES))


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call["kernel"])
def test_reference_value(call):
    kernel = getattr(strkern, call["kernel"])(**call["params"])
    x, z = (strkern.Graph(**s) if isinstance(s, dict) else s for s in (call["x"], call["z"]))
    assert kernel.pair(x, z) == pytest.approx(call["value"], rel=1e-10, abs=0)
    assert kernel([x, z] * 20)[0, 1] == pytest.approx(call["value"], rel=1e-10, abs=0)
