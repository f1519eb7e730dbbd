"""The ``strkern`` command: `arguments` reads the command line, and the rest does the work."""

import errno
import io
import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Callable, Sequence
from importlib import import_module

from .._core.runtime.text import printable
from .arguments import build_parser
from .signals import leaving_on_signals
from .wildcards import expand_wildcards

_INTERRUPTED, _PIPE_CLOSED = 130, 141
_NO_MEMORY = "out of memory. Use fewer samples or --threads, or raise the limit on memory"
_MODULES = {"predict": ".predict", "match": ".matching", "link": ".linking", "dedupe": ".linking"}


def tell(message: object) -> None:
    print(printable(f"strkern: {message}"), file=sys.stderr, flush=True)


def _import_command(name: str) -> Callable[[Namespace], None]:
    """Return a command's function. Neither --help nor a compact model waits for scikit-learn."""
    module = import_module(_MODULES.get(name, ".commands"), __name__)
    command: Callable[[Namespace], None] = getattr(module, name)
    return command


def _configure_streams() -> None:
    """A file or a pipe gets the same bytes on every system. A terminal gets what it can show."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            encoding, newline = (stream.encoding, None) if stream.isatty() else ("utf-8", "\n")
            stream.reconfigure(encoding=encoding, errors="backslashreplace", newline=newline)


def _is_closed_pipe(error: OSError) -> bool:
    """Windows reports one as an invalid argument."""
    is_invalid = error.errno == errno.EINVAL and not error.filename
    return isinstance(error, BrokenPipeError) or (sys.platform == "win32" and is_invalid)


def main(argv: Sequence[str] | None = None) -> int:
    _configure_streams()
    arguments = build_parser().parse_args(argv)
    try:
        with leaving_on_signals(), warnings.catch_warnings():
            expand_wildcards(arguments)
            import_module(".overwriting", __name__).check_outputs(arguments)
            run = _import_command(arguments.command)
            warnings.simplefilter("default", UserWarning)
            # The command says these itself, with the file and the option.
            warnings.filterwarnings(
                "ignore", "The (least populated class|number of unique classes)"
            )
            warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
            run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:
        if _is_closed_pipe(error):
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
