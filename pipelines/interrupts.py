"""Ctrl-C ends a command quietly, whatever code it lands in."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import NoReturn

_pressed = threading.Event()


@contextmanager
def heeded() -> Iterator[None]:
    """Raise an interrupt again if a library swallowed it, or turned it into an error of its own."""
    if _pressed.is_set():
        raise KeyboardInterrupt
    try:
        with _handled_by(_interrupt):
            yield
    finally:
        if _pressed.is_set():
            raise KeyboardInterrupt from None


def ignored() -> AbstractContextManager[None]:
    """A process that starts meanwhile goes on ignoring Ctrl-C."""
    return _handled_by(signal.SIG_IGN)


def _interrupt(*_: object) -> NoReturn:
    _pressed.set()
    # Python would print an interrupt that lands in a finaliser.
    sys.unraisablehook = lambda _: None
    raise KeyboardInterrupt


@contextmanager
def _handled_by(handler: Callable[..., object] | signal.Handlers) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield  # Only the main thread may set a handler.
        return
    previous = signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
