"""The ``strkern`` command: each subcommand is a function in the module of its name.

Only that module is imported, so neither --help nor a compact model waits for scikit-learn.
"""

import errno
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from importlib import import_module

from .._core.runtime import printable
from .._core.runtime.atomic import remove_drafts
from .arguments import build_parser

_INTERRUPTED, _PIPE_CLOSED = 130, 141
_NO_MEMORY = "out of memory. Use fewer samples or --threads, or raise the limit on memory"
# These end a process by default. A crash, such as SIGSEGV, cannot wait for a Python handler.
_SIGNALS = "ABRT ALRM BREAK HUP INT POLL PROF PWR QUIT STKFLT SYS TERM TRAP USR1 USR2 VTALRM XCPU"
_TERMINATING = [
    *filter(None, (getattr(signal, f"SIG{name}", None) for name in _SIGNALS.split())),
    *range(getattr(signal, "SIGRTMIN", 1), getattr(signal, "SIGRTMAX", 0) + 1),
]


def tell(message: object) -> None:
    print(printable(f"strkern: {message}"), file=sys.stderr, flush=True)


def _configure_streams() -> None:
    """Give a file or a pipe the same bytes on every system, and a terminal what it can show."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            encoding, newline = (stream.encoding, None) if stream.isatty() else ("utf-8", "\n")
            stream.reconfigure(encoding=encoding, errors="backslashreplace", newline=newline)


def _leave(number: int, _frame: object) -> None:
    # Here and not only while unwinding, which a second signal could cut short.
    remove_drafts()
    if number == signal.SIGINT:
        raise KeyboardInterrupt
    sys.exit(128 + number)


def _leave_on_signals(stack: ExitStack) -> None:
    """Remove drafts on a signal, unless it is ignored, as under nohup, or has a handler."""
    for number in _TERMINATING:
        if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
            stack.callback(signal.signal, number, signal.signal(number, _leave))


def main(argv: Sequence[str] | None = None) -> int:
    _configure_streams()
    arguments = build_parser().parse_args(argv)
    try:
        with ExitStack() as stack, warnings.catch_warnings():
            from .paths import check_outputs, expand_wildcards

            _leave_on_signals(stack)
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
