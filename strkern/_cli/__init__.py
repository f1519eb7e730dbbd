"""The ``strkern`` command: `arguments` reads the command line, and `commands` does the work."""

import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence

from .._core.runtime.text import printable
from .arguments import build_parser

_INTERRUPTED, _PIPE_CLOSED = 130, 141


def tell(message: object) -> None:
    print(printable(f"strkern: {message}"), file=sys.stderr, flush=True)


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Leaving through an exception removes an unfinished output.
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        # Imported only now, so that --help does not wait for scikit-learn.
        from . import commands

        with warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
            getattr(commands, arguments.command)(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes stdout again as it exits, and would report the pipe then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except OSError as error:
        tell(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        return 1
    except (ImportError, MemoryError, OverflowError, TypeError, ValueError) as error:
        tell(f"error: {error}")
        return 1
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0
