import pytest

from strkern import read


@pytest.fixture
def put(tmp_path):
    def put(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return put


def test_labels_are_joined_and_names_stand_in_for_them(put):
    table = put("all.csv", "id,text,label\n7,one,a\n")
    with pytest.warns(UserWarning, match=r"c\.txt: it has no labels, unlike"):
        data = read([table, put("b.train.fa", ">s1\nAC\n"), put("c.txt", "three\n")])
    assert (data.X, data.y, data.ids) == (["one", "AC", "three"], ["a", "b", "c"], ["7", "s1", ""])


def test_a_list_of_one_is_that_file(put):
    path = put("b.fa", ">s1\nAC\n")
    assert read([path]) == read(path)
    with pytest.raises(ValueError, match="at least one file"):
        read([])


def test_lists_of_labels_in_one_file_make_lists_in_all(put):
    paths = [put("a.txt", "__label__x __label__y one\n"), put("b.txt", "__label__x two\n")]
    assert read(paths).y == [["x", "y"], ["x"]]


def test_svmlight_labels_take_their_first_spelling(put):
    assert read([put("a", "+1 1:1\n"), put("b", "1.0 2:1\n-1 1:2\n")]).y == ["+1", "+1", "-1"]


def test_columns_must_be_shared(put):
    first = put("a.csv", "label,text,tree\na,one,(A a)\n")
    with pytest.raises(ValueError, match=r"b\.csv has label, body\. Give them the same names"):
        read([first, put("b.csv", "label,body\nb,two\n")])
    with pytest.warns(UserWarning, match="left out .*tree"):
        assert read([first, put("b.csv", "label,text\nb,two\n")]).X == ["one", "two"]


def test_names_that_give_one_class_are_doubted(put):
    with pytest.warns(UserWarning, match="all are the class 'rt'"):
        read([put("rt.pos", "one\n"), put("rt.neg", "two\n")])
    assert read([put("pos.txt", "one\n"), put("neg.txt", "two\n")]).y == ["pos", "neg"]


def test_names_of_splits_are_doubted(put):
    with pytest.warns(UserWarning, match="data splits"):
        read([put("train.txt", "one\n"), put("test.txt", "two\n")])


def test_labels_that_are_equal_under_nfc_take_their_first_spelling(put):
    composed, decomposed = "th\u00e9", "the\u0301"
    mixed = put("a.csv", f"label,text\n{decomposed},one\n{composed},two\nx²,three\nx2,four\n")
    assert read(mixed).y == [decomposed, decomposed, "x²", "x2"]
    assert read([put(f"{composed}.fa", ">s\nAC\n"), mixed]).y[:3] == [composed] * 3
    lists = put("b.csv", f"label,text\n{composed}+{decomposed},one\n{decomposed}+x,two\n")
    assert read(lists, label_separator="+").y == [[composed], [composed, "x"]]
