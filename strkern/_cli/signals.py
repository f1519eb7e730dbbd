"""Leaves no unfinished output when a signal ends the command."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from .._core.runtime.atomic import remove_drafts

# Those that end a process by default. A crash, such as SIGSEGV, cannot wait for a Python handler.
_NAMES = "ABRT ALRM BREAK HUP INT POLL PROF PWR QUIT STKFLT SYS TERM TRAP USR1 USR2 VTALRM XCPU"
_TERMINATING = [
    *filter(None, (getattr(signal, f"SIG{name}", None) for name in _NAMES.split())),
    *range(getattr(signal, "SIGRTMIN", 1), getattr(signal, "SIGRTMAX", 0) + 1),
]


def _leave(number: int, _frame: object) -> None:
    # Here and not only while unwinding, which a second signal could cut short.
    remove_drafts()
    if number == signal.SIGINT:
        raise KeyboardInterrupt
    sys.exit(128 + number)


@contextmanager
def leaving_on_signals() -> Iterator[None]:
    """A signal that is ignored, as under nohup, or that has a handler, is left alone."""
    defaults = signal.SIG_DFL, signal.default_int_handler
    numbers = [number for number in _TERMINATING if signal.getsignal(number) in defaults]
    previous = {number: signal.signal(number, _leave) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
