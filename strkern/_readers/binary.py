"""What the formats that are not text share: their limits, their errors and their cells."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .table import Options


class RefusalError(ValueError):
    """A file that is not damaged, but cannot be read."""


def check_limit(name: str, count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise RefusalError(
            f"{name} holds more than the limit of {limit:,} {unit}, counted after decompression. "
            "Split it"
        )


@contextmanager
def parsing(name: str, kind: str, options: Options) -> Iterator[None]:
    """Turn a library's many kinds of exception into ones that name the file and the remedy."""
    try:
        yield
    except (RefusalError, MemoryError):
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
