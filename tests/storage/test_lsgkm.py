import gzip
import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import strkern as sk
from strkern._cli import main

SUPPORT = ["ACGTTGCATGACGTCA", "ttgacaGGCATCCA"]
NEW = ["GCATGACGTTTGAC", "TGGATGCCTGTC"]
MODEL = f"""\
svm_type c_svc
kernel_type gkm_esttrunc
L 6
k 4
d 2
norc 0
gamma 3
M 20
H 4
nr_class 2
total_sv 2
rho 0.25
label 1 -1
nr_sv 1 1
SV
0.75 {SUPPORT[0]}
-0.5 {SUPPORT[1]}
"""


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "model.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return sk.load_lsgkm(path)

    return load


@pytest.mark.parametrize("norc", [0, 1])
@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("gkm_cnt", {"filter": "none"}),
        ("gkm_estfull", {"filter": "full"}),
        ("gkm_esttrunc", {}),
        ("gkmrbf", {}),
        ("wgkm", {"center_weight": 20, "half_life": 4}),
        ("wgkmrbf", {"center_weight": 20, "half_life": 4}),
    ],
)
def test_kernel_types(load, kind, settings, norc):
    model = load(MODEL.replace("gkm_esttrunc", kind).replace("norc 0", f"norc {norc}"))
    rows = sk.GkmKernel(6, 2, reverse_complement=not norc, **settings)(NEW, SUPPORT)
    rows = np.exp(3 * (rows - 1)) if "rbf" in kind else rows
    assert_allclose(model.decision_function(NEW), rows @ [0.75, -0.5] - 0.25)


@pytest.mark.parametrize(
    ("content", "sign"),
    [
        (gzip.compress(MODEL.encode(), mtime=0), 1),
        (MODEL.replace("\n", "\r\n"), 1),
        (MODEL.replace("norc 0\n", ""), 1),
        (MODEL.replace("GCATG", "GCNTG"), 1),
        (MODEL.replace("GCATGACGTCA", "GC-TG*CGTC\xa0").encode("latin-1"), 1),
        (MODEL.replace("TGACGTCA\n", "TG CGTC \n"), 1),
        (MODEL.replace("label 1 -1", "label -1 1"), -1),
    ],
    ids=["gzip", "crlf", "no norc", "N", "other symbols", "blank", "labels"],
)
def test_spellings(load, content, sign):
    assert_allclose(load(content).decision_function(NEW), sign * load(MODEL).decision_function(NEW))


@pytest.mark.parametrize(
    ("kind", "expected"), [("wgkm", [0.0934812, -0.499263]), ("wgkmrbf", [-0.117306, -0.395469])]
)
def test_the_largest_peak_scores_as_gkmpredict_does(load, tmp_path, kind, expected):
    model = load(MODEL.replace("gkm_esttrunc", kind).replace("M 20", "M 255"))
    sk.save(model, tmp_path / "saved")
    for copy in model, sk.load(tmp_path / "saved"), pickle.loads(pickle.dumps(model)):
        assert_allclose(copy.decision_function(NEW), expected, atol=1e-6)


def test_the_public_kernel_keeps_its_middle_window():
    assert sk.GkmKernel(6, 2, center_weight=255).pair("ACGTTG", "ACGTTG") == 1


def test_is_a_whole_model(load, tmp_path):
    model = load(MODEL)
    assert model.classes_.tolist() == [-1, 1]
    assert vars(model).keys() == vars(load(MODEL).fit(SUPPORT, [1, -1])).keys()
    why = model.explain(NEW[0], label=1)
    assert sum(share for *_, share in why.parts) + why.intercept == pytest.approx(why.score)
    assert model.top_features(1)
    sk.save(model, tmp_path / "saved")
    for copy in sk.load(tmp_path / "saved"), pickle.loads(pickle.dumps(model)):
        assert_allclose(copy.decision_function(NEW), model.decision_function(NEW))


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("c_svc", "epsilon_svr", 1),
        ("gkm_esttrunc", "linear", 2),
        ("L 6", "L six", 3),
        ("k 4", "k 7", 4),
        ("d 2", "d 3", 5),
        ("norc 0", "L 6", 6),
        ("gamma 3", "degree 3", 7),
        ("nr_class 2", "nr_class 3", 10),
        ("rho 0.25", "rho nan", 12),
        ("rho 0.25", "", 15),
        ("label 1 -1", "label 1 2", 13),
        ("nr_sv 1 1", "nr_sv 1 2", 14),
        ("0.75 ", "", 16),
        ("0.75", "inf", 16),
        ("ttg", "1:3", 17),
        ("TCCA\n", "TCCA\n1 ACGTACGT\n", 18),
    ],
)
def test_errors_have_their_line(load, old, new, line):
    with pytest.raises(ValueError, match=f"model.txt, line {line}: "):
        load(MODEL.replace(old, new))


@pytest.mark.parametrize(
    "whole", [MODEL.encode(), gzip.compress(MODEL.encode())], ids=["txt", "gz"]
)
def test_every_truncation_is_refused(load, whole):
    for size in range(len(whole)):
        with pytest.raises(ValueError, match=r"model\.txt"):
            load(whole[:size])


@pytest.mark.parametrize("name", ["bound", "unbound"])
def test_published_scores(data, name):
    model = sk.load_lsgkm(data / "nfe2/lsgkm.model.txt")
    scores = model.decision_function(sk.read(data / f"nfe2/{name}.test.fa").X)
    expected = np.loadtxt(data / f"nfe2/{name}.test.pred.txt", usecols=1)
    assert_allclose(scores, expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_predict_command(data, tmp_path, capsys, pack):
    (tmp_path / "model").write_bytes(pack((data / "nfe2/lsgkm.model.txt").read_bytes()))
    assert (
        main(["predict", str(tmp_path / "model"), str(data / "nfe2/bound.test.fa"), "--ids"]) == 0
    )
    published = map(str.split, (data / "nfe2/bound.test.pred.txt").read_text().splitlines())
    expected = [f"{name}\t{1 if float(score) > 0 else -1}" for name, score in published]
    assert capsys.readouterr().out.splitlines() == expected


def test_evaluate_command(data, monkeypatch, capsys):
    monkeypatch.chdir(data / "nfe2")
    files = ["bound.train.fa", "unbound.train.fa", "--test", "bound.test.fa", "unbound.test.fa"]
    assert main(["evaluate", *files, "--kernel", "gkm", "--C", "1", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["auc"] > 0.99
