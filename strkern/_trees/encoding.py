"""From a corpus of trees in any form to the flat arrays that engines read."""

from .._core.samples.containers import Corpus, is_nltk_tree
from .forest import TreeEncoder, Trees
from .tree import Tree, from_nltk


def encode_trees(corpus: Corpus) -> Trees:
    encoder = TreeEncoder()
    for index, sample in enumerate(corpus):
        if not (isinstance(sample, str | Tree) or is_nltk_tree(sample)):
            raise corpus.refuse(index, sample, "a string in brackets, a Tree or an nltk.Tree")
        try:
            if isinstance(sample, str):
                encoder.add_brackets(str.__str__(sample))
            else:
                tree = sample if isinstance(sample, Tree) else from_nltk(sample)
                encoder.add_nodes(*tree._flat())
        except (TypeError, ValueError) as error:
            raise type(error)(
                f"{corpus.name(index)} is not a usable tree: {error}. A tree is written like "
                '"(NP (D a) (N cat))"'
            ) from None
    return encoder.finish()
