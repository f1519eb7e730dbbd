"""The first thing that a newcomer sees."""

import re
import runpy

from support import ROOT


def test_the_first_accuracy_is_ours_and_at_least_85_per_cent(capsys):
    runpy.run_path(str(ROOT / "examples" / "demo.py"), run_name="__main__")
    output = capsys.readouterr().out
    ours, theirs = (line for line in output.splitlines() if "accuracy" in line.lower())
    assert "KernelClassifier()" in ours
    assert float(re.search(r"([\d.]+)%", ours)[1]) >= 85
    assert "TF-IDF" in theirs
    assert "standard library" in output
    assert "Predicted: " in output
