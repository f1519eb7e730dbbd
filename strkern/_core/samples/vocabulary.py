"""Relates a new sample's symbols to the support's numbering, and to its own text."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, count, islice
from typing import Any

import numpy as np

from .case import Lowercase, convert_case, original_spans
from .containers import Corpus, Samples
from .encoding import Analyzer, tokenize
from .sequences import Sequences

_MISMATCHES = {
    "str": 'is bytes, but the model was fitted on str. Decode it: .decode("utf-8")',
    "bytes": 'is str, but the model was fitted on bytes. Encode it: .encode("utf-8")',
}


class Vocabulary:
    def __init__(self, support: Sequences) -> None:
        self.numbers = {token: number for number, token in enumerate(support.vocabulary)}

    def translate(self, new: Sequences) -> Sequences:
        """Return the sequences in the support's numbers, with -1 for tokens that it lacks."""
        numbers = np.array([self.numbers.get(token, -1) for token in new.vocabulary], np.int32)
        return Sequences(numbers[new.symbols], new.offsets, [])

    def extend(self, new: Sequences) -> Sequences:
        """As `translate`, but tokens that the support lacks are numbered after the others."""
        known, unseen = self.numbers, count(len(self.numbers))
        numbers = [known[token] if token in known else next(unseen) for token in new.vocabulary]
        return Sequences(np.array(numbers, np.int32).take(new.symbols), new.offsets, [])


class TextKind:
    """Checks new samples against a support of text, as the kernel would: str is not bytes."""

    def __init__(self, support: Samples, analyzer: Analyzer) -> None:
        texts = (
            i for i, x in enumerate(support.objects()) if isinstance(x, str | bytes | bytearray)
        )
        self.example = support.take(np.array(list(islice(texts, 1)), int))
        self.analyzer = analyzer
        self.sample_type = "other"
        for sample in self.example.data:
            self.sample_type = "str" if isinstance(sample, str) else "bytes"

    def check(self, samples: Samples) -> None:
        objects = samples.objects()
        if not self.example or set(map(type, objects)) <= {type(self.example.data[0])}:
            return
        # The support's names would mislead, since `fit` and `predict` both call theirs X.
        wrong_type = bytes | bytearray if self.sample_type == "str" else str
        for index, sample in enumerate(objects):
            if isinstance(sample, wrong_type):
                raise TypeError(f"{samples.name(index)} {_MISMATCHES[self.sample_type]}")
        others = np.flatnonzero([isinstance(sample, Sequence) for sample in objects])
        analyzer = (lambda _: ()) if callable(self.analyzer) else self.analyzer
        tokenize(Corpus(self.example, samples.take(others)), analyzer, False)


def locate(
    one: Samples, tokens: Sequence[Any], analyzer: Analyzer, lowercase: Lowercase
) -> tuple[Any, list[Any]]:
    """Return the original string and each token's span in it, or the tokens and their indices."""
    [sample] = one.objects()
    if isinstance(sample, bytes | bytearray):
        return sample, [(i, i + 1) for i in range(len(sample))]
    if isinstance(sample, Mapping):
        return tokens, [i for i, amount in enumerate(sample.values()) if amount]
    if not isinstance(sample, str) or callable(analyzer):
        return tokens, list(range(len(tokens)))
    [text] = convert_case([sample], lowercase)
    spans = original_spans(sample, lowercase)
    stops = accumulate(tokens, lambda at, token: text.index(token, at) + len(token), initial=0)
    ends = zip(list(stops)[1:], tokens, strict=True)
    return sample, [(spans[stop - len(token)][0], spans[stop - 1][1]) for stop, token in ends]
