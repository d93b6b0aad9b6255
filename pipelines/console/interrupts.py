"""Ctrl-C ends a command quietly, whatever code it lands in."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

_pressed = threading.Event()


@contextmanager
def handled() -> Iterator[None]:
    """For the command alone, since a handler is the whole process's."""
    previous = signal.signal(signal.SIGINT, _interrupt)
    try:
        with heeded():
            yield
    finally:
        signal.signal(signal.SIGINT, previous)


@contextmanager
def heeded() -> Iterator[None]:
    """Raise an interrupt again if a library swallowed it, or turned it into an error of its own."""
    if _pressed.is_set():
        raise KeyboardInterrupt
    try:
        yield
    finally:
        if _pressed.is_set():
            raise KeyboardInterrupt from None


def _interrupt(*_: object) -> NoReturn:
    _pressed.set()
    # Python would print an interrupt that lands in a finaliser.
    sys.unraisablehook = lambda _: None
    raise KeyboardInterrupt
