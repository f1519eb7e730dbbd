"""A write removes the drafts of dead processes, and nothing else."""

import os
import subprocess
import sys
import time

import strkern as sk
from strkern._core.runtime.atomic import replacing

WRITER = """
import sys
from strkern._core.runtime.atomic import replacing
with replacing(sys.argv[1]) as draft:
    draft.write_text("whole")
    print(flush=True)
    sys.stdin.read()
"""


def start_writing(path):
    command = [sys.executable, "-c", WRITER, path]
    writer = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    writer.stdout.readline()
    return writer


def names_in(folder):
    return {path.name for path in folder.iterdir()}


def test_only_a_killed_writer_loses_its_draft(tmp_path):
    with start_writing(tmp_path / "living"), replacing(tmp_path / "own"):
        living = names_in(tmp_path)
        with start_writing(tmp_path / "killed") as killed:
            killed.kill()
            killed.wait()
        assert len(names_in(tmp_path)) == 3
        sk.save(sk.SpectrumKernel(), tmp_path / "saved")
        assert names_in(tmp_path) == {*living, "saved"}
    assert names_in(tmp_path) == {"living", "own", "saved"}
    assert (tmp_path / "living").read_text() == "whole"


def test_a_draft_from_elsewhere_goes_only_when_it_is_old(tmp_path):
    elsewhere = f".strkern-{'a' * 16}-99999999-"
    kept = {elsewhere + "1" * 16: 6, ".strkern-notes": 99, f".strkern-{'2' * 16}.bak": 99}
    removed = {elsewhere + "3" * 16: 8}
    for name, days in (kept | removed).items():
        (tmp_path / name).touch()
        then = time.time() - days * 24 * 3600
        os.utime(tmp_path / name, (then, then))
    sk.save(sk.SpectrumKernel(), tmp_path / "saved")
    assert names_in(tmp_path) == {*kept, "saved"}
