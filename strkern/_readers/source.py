"""A file's bytes and text, within the limits; and errors that say where and why."""

import codecs
import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import BinaryIO, Self

import chardet

from .._core.runtime.machine import require_memory
from .table import Options

MAX_BYTES = 10**9

_CHUNK = 1 << 24
_MEMORY_PER_BYTE, _MEMORY_PER_LINE = 10, 400

COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
# What a line that cannot be read may have in it, and the cure.
_CAUSES = {
    COLOUR.pattern: "a terminal's colour codes. Save the output with colour off",
    r"^\s*(```|~~~)": "a Markdown code fence. Delete both fences, and all outside them",
    r"^\s*(#|//|/\*|<!--)": "a comment. Delete it, or only its mark if it is the header",
    r"(^|[,;|\t]) ?['`‘“„«].{0,999}['`’”“»]\s*([,;|\t:}\]]|$)": (
        'another quote character, such as single or curly quotes. Quote with " instead'
    ),
}


class RefusalError(ValueError):
    """A file that is not damaged, but cannot be read."""


@dataclass
class Source:
    name: str
    text: str  # with "\n" for every line ending
    encoding: str
    unit: str = "line"

    @classmethod
    def of_path(cls, path: str, options: Options) -> Self:
        name, data = load_bytes(path, options)
        if data.startswith(b"PAR1") and data.endswith(b"\0PAR1"):
            option = options.spell("format", "parquet")
            raise ValueError(f"{name} is a Parquet file. Read it by its own path, with {option}")
        check_memory(name, _MEMORY_PER_BYTE * len(data) + _MEMORY_PER_LINE * data.count(b"\n"))
        text, encoding = _decode(name, data, options)
        # Python's csv module writes "\r\r\n" on Windows unless it is told otherwise.
        text = text.removeprefix("\ufeff").replace("\r\r\n", "\n").replace("\r\n", "\n")
        if text.count("\r") >= text.count("\n"):
            text = text.replace("\r", "\n")
        # Files that were joined keep their byte-order marks.
        return cls(name, text.replace("\n\ufeff", "\n"), encoding)

    @cached_property
    def lines(self) -> list[str]:
        # splitlines would also cut at characters that can stand in a text, such as U+2028.
        return self.text.split("\n")

    def filled_lines(self) -> Iterator[tuple[int, str]]:
        return ((number, line) for number, line in enumerate(self.lines, 1) if line.strip())

    def head(self, n_lines: int) -> list[str]:
        return list(islice(filter(str.strip, self.lines), n_lines))

    def places(self, numbers: Sequence[int]) -> Callable[[int], str]:
        start = f"{self.name}, {self.unit}"
        return lambda row: f"{start} {numbers[row]}"

    def error(self, number: int, problem: str, column: int = 0) -> ValueError:
        """Return the error for a line, led by any common cause that it shows from `column` on."""
        rest = "".join(self.lines[number - 1 : number])[column : column + 10_000]
        if cause := next((say for sign, say in _CAUSES.items() if re.search(sign, rest)), None):
            problem = f"this looks like {cause}. Otherwise: {problem}"
        return ValueError(f"{self.name}, {self.unit} {number}: {problem}")


def load_bytes(path: str, options: Options) -> tuple[str, bytes]:
    """Return the file's name for messages, and its bytes after any gzip."""
    if path == "-" and options.as_flags and sys.stdin is not None:
        name, data = "standard input", _read("standard input", sys.stdin.buffer)
    else:
        with open(path, "rb") as file:
            check_limit(path, os.fstat(file.fileno()).st_size, MAX_BYTES, "bytes")
            name, data = path, _read(path, file)
    if data.startswith(b"\x1f\x8b"):
        try:
            data = _read(name, gzip.GzipFile(fileobj=io.BytesIO(data)))
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{name} is a truncated or damaged gzip file: {error}") from None
    if re.match(rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd", data):
        raise ValueError(f"{name} is compressed, and not with gzip. Decompress it first")
    if re.match(rb"version https://git-lfs\S+\s+(oid|ext-)", data):
        raise ValueError(f"{name} is a Git LFS pointer, not the data. Fetch that: git lfs pull")
    return name, data


def check_limit(name: str, count: int, limit: int, unit: str) -> None:
    if count > limit:
        amount = f"{limit:,} {unit}, counted after any decompression"
        raise RefusalError(f"{name} holds more than the limit of {amount}. Split it")


def check_memory(name: str, n_bytes: int) -> None:
    require_memory(n_bytes, f"Reading {name}", "Split the file.")


@contextmanager
def parsing(name: str, kind: str, options: Options) -> Iterator[None]:
    """Turn a library's many kinds of exception into ones that name the file and the remedy."""
    try:
        yield
    except (RefusalError, MemoryError):
        raise
    except ImportError as error:
        cure = "the extra 'tables': pip install 'strkern[tables]'"
        raise ImportError(f"Reading {name} needs {cure} ({error})") from error
    except Exception as error:
        cure = f"If it is text, set {options.spell('format')}"
        raise ValueError(f"{name} is damaged, encrypted or not {kind} ({error}). {cure}") from None


def _read(name: str, stream: BinaryIO | gzip.GzipFile) -> bytes:
    data = io.BytesIO()
    while chunk := stream.read(_CHUNK):
        data.write(chunk)
        check_limit(name, data.tell(), MAX_BYTES, "bytes")
    return data.getvalue()


def _decode(name: str, data: bytes, options: Options) -> tuple[str, str]:
    encoding, option = options.encoding, options.spell("encoding")
    if encoding is None:
        era = chardet.EncodingEra.MODERN_WEB
        encoding = chardet.detect(data, max_bytes=len(data) or 1, encoding_era=era)["encoding"]
    codec = encoding or "utf-8"
    cure = f"Set {option} to its encoding, such as utf-8 or latin-1; or save a spreadsheet as CSV"
    # An archive or an image can be valid UTF-8, but no text has a run of NULs.
    if encoding is None and b"\0\0" in data:
        raise ValueError(f"{name} does not look like text. {cure}")
    try:
        return data.decode(codec), codecs.lookup(codec).name
    except LookupError:
        raise ValueError(f"{option} needs a name such as utf-8 or cp1252; got {codec!r}") from None
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(codec, "replace").count("\n") + 1
        raise ValueError(f"{name}, line {line}: not valid {codec}. {cure}") from None
