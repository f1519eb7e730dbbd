"""What the formats that are not text share: their bytes, their limits and their cells."""

import gzip
import io
import json
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from .source import check_size
from .table import Options


def load_bytes(path: str, options: Options) -> tuple[str, io.BytesIO]:
    """The file's name for messages, and its bytes after any gzip."""
    if path == "-" and options.as_flags and sys.stdin is not None:
        name, data = "standard input", _copy("standard input", sys.stdin.buffer)
    else:
        with open(path, "rb") as file:
            name, data = path, _copy(path, file)
    if bytes(data.getbuffer()[:2]) != b"\x1f\x8b":
        return name, data
    try:
        return name, _copy(name, gzip.GzipFile(fileobj=data))
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{name} is a truncated or damaged gzip file: {error}") from None


def _copy(name: str, stream: BinaryIO | gzip.GzipFile) -> io.BytesIO:
    data = io.BytesIO()
    while chunk := stream.read(1 << 20):
        data.write(chunk)
        check_size(name, data.tell())
    data.seek(0)
    return data


class LimitError(ValueError):
    """A sound file that is too large."""


def check_limit(name: str, count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise LimitError(
            f"{name} holds more than the limit of {limit:,} {unit}, counted after decompression. "
            "Split it"
        )


@contextmanager
def parsing(name: str, kind: str, options: Options) -> Iterator[None]:
    """Turn a library's many kinds of exception into ones that name the file and the remedy."""
    try:
        yield
    except (LimitError, MemoryError):
        raise
    except ImportError as error:
        raise ImportError(
            f"Reading {name} needs the extra 'tables': pip install 'strkern[tables]' ({error})"
        ) from error
    except Exception as error:
        raise ValueError(
            f"{name} is damaged, encrypted or not {kind} ({error}). If it is text, set "
            f"{options.spell('format')}"
        ) from None


def plain_cell(value: Any) -> Any:
    """Single values are strings, as in any other table. Lists may be tokens or vectors."""
    if value is None or isinstance(value, str | list | dict):
        return value
    if isinstance(value, int | float):
        return json.dumps(value) if value == value else None
    return str(value)
