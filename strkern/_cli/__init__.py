"""The ``strkern`` command: each subcommand is a function in the module of its name.

Only that module is imported, so neither --help nor a compact model waits for scikit-learn.
"""

import errno
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from .._core.runtime.text import printable
from .arguments import build_parser
from .signals import leaving_on_signals

_INTERRUPTED, _PIPE_CLOSED = 130, 141
_NO_MEMORY = "out of memory. Use fewer samples or --threads, or raise the limit on memory"


def tell(message: object) -> None:
    print(printable(f"strkern: {message}"), file=sys.stderr, flush=True)


def _configure_streams() -> None:
    """Give a file or a pipe the same bytes on every system, and a terminal what it can show."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            encoding, newline = (stream.encoding, None) if stream.isatty() else ("utf-8", "\n")
            stream.reconfigure(encoding=encoding, errors="backslashreplace", newline=newline)


def main(argv: Sequence[str] | None = None) -> int:
    _configure_streams()
    arguments = build_parser().parse_args(argv)
    try:
        with leaving_on_signals(), warnings.catch_warnings():
            from .paths import check_outputs, expand_wildcards

            check_outputs(arguments, expand_wildcards(arguments))
            module = import_module(f".{arguments.command}", __name__)
            warnings.simplefilter("default", UserWarning)
            # The command says these itself, with the file and the option.
            warnings.filterwarnings("ignore", "The (least populated|number of unique) class")
            warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
            getattr(module, arguments.command)(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:
        # Windows reports a closed pipe as an invalid argument.
        is_invalid = error.errno == errno.EINVAL and not error.filename
        if isinstance(error, BrokenPipeError) or (sys.platform == "win32" and is_invalid):
            # Python flushes stdout again as it exits, and would report the pipe then.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return _PIPE_CLOSED
        tell(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        return 1
    except MemoryError as error:
        tell(f"error: {_NO_MEMORY if str(error) in ('', 'std::bad_alloc') else error}")
        return 1
    except (ImportError, OverflowError, TypeError, ValueError) as error:
        tell(f"error: {error}")
        return 1
    return 0
