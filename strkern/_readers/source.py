"""A file's bytes and text, within the limits; and errors that say where and why."""

import codecs
import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from typing import Any

import chardet

from .._core.runtime import require_memory
from .table import Options

MAX_BYTES = 10**9

CHUNK_BYTES = 1 << 20
_MEMORY_PER_BYTE, _MEMORY_PER_LINE = 10, 400
_ENCODING_CURE = "Set {} to its encoding, such as utf-8 or latin-1; or save a spreadsheet as CSV"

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
    """A file's text, or a part of it that ends with a line.

    A part's lines from `n_repeated` on are `n_skipped` further down in the file. If the file
    `has_more`, a reader that finds the last row unfinished sets `n_read` to the lines before it.
    """

    name: str
    text: str  # with "\n" for every line ending
    encoding: str
    unit: str = "line"
    has_more: bool = False
    n_repeated: int = 0
    n_skipped: int = 0
    n_read: int | None = None

    @classmethod
    def of_path(cls, path: str, options: Options) -> "Source":
        _check_size(path)
        return cls.join(read_parts(path, options))

    @classmethod
    def join(cls, parts: Iterable["Source"]) -> "Source":
        texts = []
        size = n_lines = 0
        for part in parts:
            texts.append(part.text)
            size += len(part.text)
            n_lines += part.text.count("\n")
            check_limit(part.name, size, MAX_BYTES, "bytes")
            check_memory(part.name, _MEMORY_PER_BYTE * size + _MEMORY_PER_LINE * n_lines)
        return cls(part.name, "".join(texts), part.encoding)

    @cached_property
    def lines(self) -> list[str]:
        # splitlines would also cut at characters that can stand in a text, such as U+2028.
        return self.text.split("\n")

    def filled_lines(self) -> Iterator[tuple[int, str]]:
        return ((number, line) for number, line in enumerate(self.lines, 1) if line.strip())

    def head(self, n_lines: int) -> list[str]:
        return list(islice(filter(str.strip, self.lines), n_lines))

    def place(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number + self.n_skipped * (number > self.n_repeated)}"

    def places(self, numbers: Sequence[int]) -> Callable[[int], str]:
        # Without the text, which a table should not keep alive.
        place = replace(self, text="").place
        return lambda row: place(numbers[row])

    def error(self, number: int, problem: str, column: int = 0) -> ValueError:
        """Return the error for a line, led by any common cause that it shows from `column` on."""
        rest = "".join(self.lines[number - 1 : number])[column : column + 10_000]
        if cause := next((say for sign, say in _CAUSES.items() if re.search(sign, rest)), None):
            problem = f"this looks like {cause}. Otherwise: {problem}"
        return ValueError(f"{self.place(number)}: {problem}")


def name_of(path: str, options: Options) -> str:
    return "standard input" if path == "-" and options.as_flags and sys.stdin else path


def _check_size(path: str) -> None:
    if os.path.isfile(path):
        check_limit(path, os.path.getsize(path), MAX_BYTES, "bytes")


def _read_chunks(path: str, options: Options, is_live: bool = False) -> Iterator[bytes]:
    """Yield a file's bytes, after any gzip. If it `is_live`, yield lines as soon as they come."""
    name = name_of(path, options)
    with ExitStack() as stack:
        stream: Any = stack.enter_context(open(path, "rb")) if name == path else sys.stdin.buffer
        stream = stream if hasattr(stream, "peek") else io.BufferedReader(stream)
        if stream.peek(2).startswith(b"\x1f\x8b"):
            stream = gzip.GzipFile(fileobj=stream)
        try:
            while chunk := (stream.read1 if is_live else stream.read)(CHUNK_BYTES):
                yield chunk if chunk.endswith(b"\n") else chunk + stream.readline(CHUNK_BYTES)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{name} is a truncated or damaged gzip file: {error}") from None


def _check_start(name: str, data: bytes) -> None:
    if re.match(rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd", data):
        raise ValueError(f"{name} is compressed, and not with gzip. Decompress it first")
    if re.match(rb"version https://git-lfs\S+\s+(oid|ext-)", data):
        raise ValueError(f"{name} is a Git LFS pointer, not the data. Fetch that: git lfs pull")


def load_bytes(path: str, options: Options) -> tuple[str, bytes]:
    """Return the file's name for messages, and its bytes after any gzip."""
    _check_size(path)
    name = name_of(path, options)
    data = io.BytesIO()
    for chunk in _read_chunks(path, options):
        data.write(chunk)
        check_limit(name, data.tell(), MAX_BYTES, "bytes")
    _check_start(name, content := data.getvalue())
    return name, content


def read_parts(path: str, options: Options, is_live: bool = False) -> Iterator[Source]:
    """Yield a file's text in parts that end with a line. Only the last may be empty."""
    name = name_of(path, options)
    encoding = rest = ""
    n_lines = 0
    for data in chain(_read_chunks(path, options, is_live), [b""]):
        # Text that is ASCII so far may yet be in any encoding.
        if not encoding or (encoding == "ascii" and not data.isascii()):
            encoding = _find_encoding(name, data, options)
            decoder = codecs.getincrementaldecoder(encoding)()
        has_more = is_live or len(data) >= CHUNK_BYTES
        try:
            text = rest + decoder.decode(data, not data)
        except UnicodeError as error:
            before = data[: getattr(error, "start", 0)].decode(encoding, "replace")
            line = n_lines + before.count("\n") + 1
            cure = _ENCODING_CURE.format(options.spell("encoding"))
            raise ValueError(f"{name}, line {line}: not valid {encoding}. {cure}") from None
        end = text.rfind("\n") + 1 or text.rstrip("\r").rfind("\r") + 1
        text, rest = (text[:end], text[end:]) if data and has_more else (text, "")
        check_limit(name, len(rest), MAX_BYTES, "bytes")
        text = _plain_lines(text)
        n_lines += text.count("\n")
        if text or not data:
            yield Source(name, text, encoding, has_more=has_more and bool(data))


def _plain_lines(text: str) -> str:
    """Return it with one line ending, and without the byte-order marks of joined files."""
    # Looking for one character is many times as fast as looking for several.
    if "\r" in text:
        # Python's csv module writes "\r\r\n" on Windows unless it is told otherwise.
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n")
        text = text.replace("\r", "\n") if text.count("\r") >= text.count("\n") else text
    return text.removeprefix("\ufeff").replace("\n\ufeff", "\n")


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


def _find_encoding(name: str, data: bytes, options: Options) -> str:
    _check_start(name, data)
    if data.startswith(b"PAR1\x15"):
        option = options.spell("format", "parquet")
        raise ValueError(f"{name} is a Parquet file. Read it by its own path, with {option}")
    encoding, option = options.encoding, options.spell("encoding")
    if encoding is None:
        era = chardet.EncodingEra.MODERN_WEB
        encoding = chardet.detect(data, max_bytes=len(data) or 1, encoding_era=era)["encoding"]
    # An archive or an image can be valid UTF-8, but no text has a run of NULs.
    if encoding is None and b"\0\0" in data:
        raise ValueError(f"{name} does not look like text. {_ENCODING_CURE.format(option)}")
    try:
        "".encode(encoding or "utf-8")  # raises for a codec that is not for text, such as zlib
    except LookupError:
        raise ValueError(f"{option} needs a name such as utf-8; got {encoding!r}") from None
    return codecs.lookup(encoding or "utf-8").name
