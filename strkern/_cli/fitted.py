"""A fitted model, full or compact, as `predict` and `evaluate` apply it to files."""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from .._core.samples.containers import Samples
from .._readers.datafile import DataFile
from .._storage.files import is_compact
from .inputs import samples_in, sources_in
from .models import open_model


@dataclass(frozen=True)
class FittedModel:
    """`columns` has the kind of each column read; if it is None, the model `reads` plain ones."""

    model: Any
    columns: Mapping[Any, str] | None
    reads: str
    description: str
    pair: Sequence[str] | None = None

    @classmethod
    def of(cls, model: Any, pair: Sequence[str] | None = None) -> Self:
        if is_compact(model):
            return cls(model, model._columns or None, model._reads, model._describe(), pair)
        kernel = model.kernel_
        return cls(model, kernel._columns, kernel._reads, kernel._describe(), pair)

    @classmethod
    def open(cls, arguments: Namespace) -> Self:
        model = open_model(arguments.model)
        if is_compact(model):
            model._n_threads = arguments.threads
            return cls.of(model, arguments.pair)
        if not hasattr(model, "predict") or not model._input.reads_samples:
            raise ValueError(
                f"{arguments.model} holds no classifier of samples, and no regressor. Use strkern "
                "train"
            )
        return cls.of(model.set_params(n_threads=arguments.threads), arguments.pair)

    @property
    def names(self) -> list[str]:
        """The names of its columns, which mark a file's header."""
        return [name for name in self.columns or () if isinstance(name, str)]

    def sources(self, file: DataFile) -> list[str]:
        return sources_in(file, self.columns, self.reads, self.pair)

    def samples(self, file: DataFile) -> Samples:
        has_gaps = bool(
            getattr(self.model, "_fill_values" if is_compact(self.model) else "fill_values_", None)
        )
        return samples_in(file, self.columns, self.reads, self.pair, allows_gaps=has_gaps)
