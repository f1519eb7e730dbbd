"""A folder for each class, with a file for each sample."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from .._core.runtime.text import counted
from .source import Source, check_size
from .table import Options, Table, kind_of

_LEFT_BY_SYSTEMS = {"thumbs.db", "desktop.ini", "__macosx"}


def _entries(folder: Path) -> list[Path]:
    names = (name for name in os.listdir(folder) if name.lower() not in _LEFT_BY_SYSTEMS)
    return [folder / name for name in sorted(names) if not name.startswith(".")]


def _files(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if folder.resolve() in above:
        raise ValueError(f"{folder} is a link to a folder above it. Remove the link")
    for entry in _entries(folder):
        if entry.is_dir():
            yield from _files(entry, (*above, folder.resolve()))
        elif entry.is_file():
            yield entry
        else:
            raise ValueError(f"{entry} is a broken link, or no ordinary file. Remove it")


def read_folders(path: str, options: Options) -> tuple[Table, str]:
    """The table, and the commonest encoding. Without subfolders, the files have no labels."""
    root = Path(path)
    files = list(_files(root))
    labelled = [file for file in files if file.parent != root]
    texts, encodings, size = [], Counter[str](), 0
    for file in labelled or files:
        source = Source.of_path(str(file), options)
        check_size(path, size := size + len(source.text))
        texts.append(source.text.rstrip("\n"))
        encodings[source.encoding] += source.encoding != "ascii"
    labels = [file.relative_to(root).parts[0] for file in labelled] or None
    table = Table.fixed(
        lambda row: str((labelled or files)[row]), labels, **{kind_of(texts): texts}
    )
    if labelled and (loose := [file.name for file in files if file.parent == root]):
        table.notes.append(f"skipped {counted(len(loose), 'file')} in no class, such as {loose[0]}")
    return table, max(encodings, key=encodings.__getitem__, default="ascii")
