"""How a model reads X and keeps its support, when X holds samples."""

from typing import Any, cast

import numpy as np

from .._core.explaining.explanation import start_of
from .._core.kernel import Kernel
from .._core.runtime.types import Integers
from .._core.samples.containers import Samples, is_nltk_tree, is_series
from .._core.samples.tables import has_text_field, one_sample


class SampleInput:
    """A model's access to samples. `MatrixInput` does the same for a precomputed matrix."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def training(self, X: Any) -> tuple[Kernel, Samples]:
        return cast(tuple[Kernel, Samples], self.model._training_samples(X))

    def keep(self, kernel: Kernel, samples: Samples, support: Integers) -> None:
        kept = samples.take(support)
        self.model._keep_vectors(kernel, kept)
        self.model.kernel_ = kernel
        self.model.support_samples_ = kept.data

    def kernel(self) -> Kernel:
        return cast(Kernel, self.model.kernel_)

    def support(self) -> Samples:
        return Samples.of(self.model.support_samples_, "support_samples_")

    def start_of(self, index: int) -> str:
        """Return the start of a support sample's text, with any columns of texts first."""
        kinds = self.kernel()._columns or {}
        columns = sorted(kinds, key=lambda name: kinds[name] != "text")
        return start_of(self.support().take(np.array([index])), columns)

    def new(self, X: Any) -> Samples:
        return cast(Samples, self.model._new_samples(X))

    def one(self, x: Any) -> Samples:
        """Return the sample to be explained, which may be a row of a table."""
        kernel = self.kernel()
        if is_series(x) and kernel._reads == "vector":
            x = x.to_frame().T
        takes_table = kernel._reads == "text" and hasattr(x, "columns")
        takes_rows = takes_table or kernel._reads == "vector" or bool(kernel._columns)
        is_column = is_series(x) and not has_text_field(x)
        is_list = is_column or (isinstance(x, list | np.ndarray) and not is_nltk_tree(x))
        if is_list and not kernel._columns and self.model._held_texts(None) and len(x) == 1:
            raise TypeError("x is a list of one sample, as predict takes. Pass x[0] itself")
        return self.new(one_sample(x, takes_rows))
