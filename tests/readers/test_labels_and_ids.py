import pickle

import pytest

import strkern as sk


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        (tmp_path / name).write_text(content)
        return sk.read(tmp_path / name, **options)

    return read


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.tsv", "label\ttext\na; 1;a\tx y\n\tz\nb\tw\n", {"label_separator": ";"}),
        (
            "a.jsonl",
            '{"label":["a",1],"text":"x y"}\n{"label":[],"text":"z"}\n{"label":"b","text":"w"}',
            {},
        ),
        ("a.label", "__label__a __label__1 x y\nz\nw __label__b\n", {}),
        ("a.tsv", "label\ttext\n__label__a __label__1\tx y\n\tz\n__label__b\tw\n", {}),
    ],
)
def test_several_labels(read, name, content, options):
    data = read(name, content, **options)
    assert (data.X, data.y) == (["x y", "z", "w"], [["a", "1"], [], ["b"]])
    assert "3 classes" in repr(data)


@pytest.mark.parametrize("cell", ["null", '[["a"]]', "[null]", "[NaN]", "{}"])
def test_a_bad_list_is_located(read, cell):
    with pytest.raises(ValueError, match="line 2: expected a flat list"):
        read("a.jsonl", f'{{"label":["a"],"text":"x"}}\n{{"label":{cell},"text":"y"}}')


@pytest.mark.parametrize("separator", ["", 1])
def test_a_bad_separator(read, separator):
    with pytest.raises(ValueError, match="label_separator"):
        read("a.csv", "label,text\na,b\n", label_separator=separator)


@pytest.mark.parametrize(
    ("name", "content", "ids"),
    [
        ("a.csv", "ID,text\n007,a\nx,b\n", ["007", "x"]),
        ("a.jsonl", '{"id":7,"text":"a"}\n{"text":"b"}', ["7", ""]),
        ("a.fasta", ">one two\nAC\n>three\nGT\n", ["one two", "three"]),
        ("a.csv", "label,text\na,b\n", None),
    ],
)
def test_ids(read, name, content, ids):
    assert read(name, content).ids == ids


def test_a_dataset_pickled_without_ids():
    old = sk.Dataset({"text": ["a"]}, ["b"], "ascii")
    del vars(old)["ids"]
    assert pickle.loads(pickle.dumps(old)) == sk.Dataset({"text": ["a"]}, ["b"], "ascii", None)
