"""A folder for each class, with a file for each sample."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from .._core.runtime import counted
from .formats import READERS, format_by_content, format_by_name
from .source import MAX_BYTES, Source, check_limit
from .table import Options, Table, kind_of, warn_of

_LEFT_BY_SYSTEMS = {"thumbs.db", "desktop.ini", "__macosx"}
_SPLIT = re.compile(
    r"(?i)(.*[-_. ])?(train(ing)?|test(ing)?|dev|val|valid(ation)?)([-_ ]?(set|data))?"
)
# Formats whose files hold several samples of one column.
_RECORDS = "fasta", "trees"


def _entries(folder: Path) -> list[Path]:
    names = (name for name in os.listdir(folder) if name.lower() not in _LEFT_BY_SYSTEMS)
    return [folder / name for name in sorted(names) if not name.startswith(".")]


def files_in(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if folder.resolve() in above:
        raise ValueError(f"{folder} is a link to a folder above it. Remove the link")
    for entry in _entries(folder):
        if entry.is_dir():
            yield from files_in(entry, (*above, folder.resolve()))
        elif entry.is_file():
            yield entry
        else:
            raise ValueError(f"{entry} is a broken link, or no ordinary file. Remove it")


def read_folders(path: str, options: Options) -> tuple[Table, str]:
    """The table, and the commonest encoding. Without subfolders, the files have no labels."""
    root = Path(path)
    files = list(files_in(root))
    labelled = [file for file in files if file.parent != root]
    sources, size = [], 0
    for file in labelled or files:
        sources.append(Source.of_path(str(file), options))
        check_limit(path, size := size + len(sources[-1].text), MAX_BYTES, "bytes")
    table = _tabulate(root, sources, bool(labelled), options)
    if labelled and (loose := [file.name for file in files if file.parent == root]):
        table.notes.append(f"skipped {counted(len(loose), 'file')} in no class, such as {loose[0]}")
    classes = dict.fromkeys(file.relative_to(root).parts[0] for file in labelled)
    splits = [name for name in classes if _SPLIT.fullmatch(name)]
    # Beside "car" and "plane", "train" is a class.
    if splits and len(splits) >= min(2, len(classes)):
        table.notes.append(
            f"the subfolders {', '.join(splits)} look like data splits, but are taken as classes. "
            f"Read each on its own, such as {root / splits[0]}"
            + (", and give the other to --test" if options.as_flags else "")
        )
    encodings = Counter(source.encoding for source in sources if source.encoding != "ascii")
    if len(guesses := [name for name in encodings if not name.startswith("utf")]) > 1:
        guessed = [source.name for source in sources if source.encoding in guesses]
        hint = f"If the files share one, set {options.spell('encoding')}"
        warn_of(guessed, "file", f"guessed the code pages {', '.join(guesses)}. {hint}")
    return table, max(encodings, key=encodings.__getitem__, default="ascii")


def _shared_format(sources: list[Source]) -> str | None:
    """A format of records that all the files look like. One alone may be a mail that quotes."""
    kinds = (format_by_content(source, "") for source in sources if source.text.strip())
    first = next(kinds, None)
    return first if first in _RECORDS and all(kind == first for kind in kinds) else None


def _tabulate(root: Path, sources: list[Source], has_labels: bool, options: Options) -> Table:
    shared, rows, unsplit = _shared_format(sources), [], []
    for source in sources:
        label, kind = Path(source.name).relative_to(root).parts[0], format_by_name(source.name)
        if (kind := shared or kind) in _RECORDS:
            part = READERS[kind][0](source, options)
            ids = part.cells[0] if kind == "fasta" else [""] * len(part)
            rows += [(label, text, ids[i], part.place(i)) for i, text in enumerate(part.cells[-1])]
        else:
            rows.append((label, source.text.rstrip("\n"), "", source.name))
            unsplit += [source.name] * (kind is not None)
    warn_of(unsplit, "file", "took the whole file as one text, though its name gives a format")
    labels, texts, ids, places = ([row[i] for row in rows] for i in range(4))
    samples = {kind_of(texts): texts}
    table = Table.fixed(places.__getitem__, labels if has_labels else None, **samples)
    if any(ids):
        table.names, table.cells = [*table.names, "id"], [*table.cells, ids]
    return table
