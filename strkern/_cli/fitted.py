"""A fitted model, full or compact, as `predict` and `evaluate` apply it to files."""

from argparse import Namespace
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from .._core.samples.categories import categories_of, value_finder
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
            columns = dict.fromkeys(model._columns, "text") or None
            return cls(model, columns, "text", model._describe(), pair)
        kernel = model.kernel_
        return cls(model, kernel._columns, kernel._reads, kernel._describe(), pair)

    @classmethod
    def open(cls, arguments: Namespace) -> Self:
        model = open_model(arguments.model)
        if is_compact(model):
            return cls.of(model._with_threads(arguments.threads), arguments.pair)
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
        is_table = hasattr(self.model, "fill_values_")
        samples = samples_in(file, self.columns, self.reads, self.pair, allows_gaps=is_table)
        if self.columns is None and self.reads == "category":
            find = _cell_finder(self.model._input.support())
            return Samples(list(map(find, samples.data)), samples.name)
        for name, kind in (self.columns or {}).items():
            if kind == "category":
                find = _cell_finder(self.model._input.support().column(name))
                for row in samples.data:
                    row[name] = find(row[name])
        return samples


def _cell_finder(known: Samples) -> Callable[[Any], Any]:
    """Return a function from a file's cell to the known category that it spells, or to itself."""
    find = value_finder(dict.fromkeys(categories_of(known)))
    return lambda cell: find(cell) if isinstance(cell, str) else cell
