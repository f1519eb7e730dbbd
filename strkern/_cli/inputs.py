"""A file's samples, in the form that the commands use."""

from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._structures.samples import Samples


@dataclass
class Table:
    path: str
    columns: dict[str, list[Any]]
    labels: list[str]
    lines: list[int]

    def samples(self, names: list[str]) -> Samples:
        """One dict a row. A kernel's error about a sample then gives its file and line."""
        for name in names:
            if name not in self.columns:
                raise ValueError(
                    f"{self.path} has no column {name!r}; it has: {', '.join(self.columns)}"
                )
        rows = [{name: self.columns[name][i] for name in names} for i in range(len(self.lines))]
        return Samples(rows, lambda i: f"{self.path}, line {self.lines[i]}: row")


def read_table(path: str, arguments: Namespace) -> Table:
    text = Path(path).read_text("utf-8-sig")
    rows = {n: line.split("\t") for n, line in enumerate(text.split("\n"), 1) if line.strip()}
    if len(rows) < 2:
        raise ValueError(f"{path} needs a header and at least one row")
    header = rows.pop(min(rows))
    for number, row in rows.items():
        if len(row) != len(header):
            raise ValueError(f"{path}, line {number}: {len(row)} cells, not {len(header)}")
    columns = {name: [row[i] for row in rows.values()] for i, name in enumerate(header)}
    label = arguments.label_column or "label"
    if label not in columns:
        raise ValueError(f"{path} has no column {label!r}; it has: {', '.join(columns)}")
    labels = columns.pop(label)
    return Table(path, columns, labels, list(rows))
