import pickle
import shutil

import pandas as pd
import pytest
from sklearn.base import clone

import strkern as sk
from strkern._lexicon.lexicons import _locate


@pytest.fixture(scope="module")
def wordnet():
    try:
        return sk.WordNetSimilarity()
    except FileNotFoundError as error:
        pytest.skip(str(error))


def test_vectors():
    vectors = {"a": [3e200, 4e200], "b": [1, 0], "zero": [0, 0]}
    similarity = sk.VectorSimilarity(vectors)
    vectors["b"][0] = -1
    assert similarity("a", "b") == pytest.approx(0.6)
    assert [similarity("zero", w) for w in ("zero", "a", "unknown")] == [1, 0, 0]
    assert clone(sk.BagKernel(similarity=similarity)).similarity is similarity
    assert pickle.loads(pickle.dumps(similarity))("a", "b") == similarity("a", "b")
    with pytest.raises(AttributeError, match="immutable"):
        similarity.vectors = {}
    with pytest.raises(ValueError, match="'b'"):
        sk.VectorSimilarity({"a": [1, 2], "b": [1]})


def test_wordnet_ranks_words(wordnet):
    assert wordnet("dog", "cat") > wordnet("dog", "car") > wordnet("dog", "xqzt") == 0
    assert wordnet("car", "automobile") > wordnet("car", "tree")
    assert wordnet("Dogs", "dog") == pytest.approx(1)


def test_each_part_of_speech_is_reduced_alone(wordnet):
    # "goose" is a verb too, and "buy" a noun, which these forms are not.
    assert 0.8 < wordnet("geese", "goose") < 1
    assert wordnet("bought", "buy") < wordnet("bought", "purchased") <= 1
    assert min(wordnet("leaves", "leaf"), wordnet("leaves", "leave")) > 0.3
    assert wordnet("boss", "bos") < 0.4


def test_wordnet_is_positive_semi_definite(wordnet):
    words = ["dog", "cat", "run", "walk", "bank", "river", "money", "the", "happy", "good", 7]
    gram = sk.BagKernel(similarity=pickle.loads(pickle.dumps(wordnet)))([[w] for w in words])
    assert gram[0, 1] == pytest.approx(wordnet("dog", "cat"))
    assert sk.is_psd(gram)


def test_wordnet_as_nltk_downloads_it(wordnet, tmp_path):
    folder = _locate(None)
    if folder.is_dir():
        shutil.copytree(folder, tmp_path / "wordnet", ignore_dangling_symlinks=True)
        folder = shutil.make_archive(tmp_path / "wordnet", "zip", tmp_path, "wordnet")
    assert sk.WordNetSimilarity(folder)("dog", "cat") == wordnet("dog", "cat")


def test_missing_wordnet_says_how_to_get_it(tmp_path):
    with pytest.raises(FileNotFoundError, match="wordnet-base"):
        sk.WordNetSimilarity(tmp_path)


def test_short_verbs_are_reduced(wordnet):
    assert wordnet("doing", "did") == pytest.approx(1)
    assert wordnet("going", "went") > 0.4  # "going" is a noun too


def test_a_table_of_vectors_is_refused():
    with pytest.raises(TypeError, match=r"table\.index"):
        sk.VectorSimilarity(pd.DataFrame([[1, 2]], index=["a"]))
