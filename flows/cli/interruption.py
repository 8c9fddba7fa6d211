"""End a command promptly on Ctrl-C or SIGTERM, with one line."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread
from types import FrameType
from typing import NoReturn

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
# Time to record how the run ended. A stage on another thread cannot be stopped, and need not be:
# the output folder survives a kill.
_GRACE_SECONDS = 3


@contextmanager
def interruptible() -> Iterator[None]:
    """Whatever is raised after a signal is its echo. DuckDB, for one, raises a RuntimeError."""
    received: list[int] = []

    def interrupt(number: int, frame: FrameType | None) -> None:
        received.append(number)
        raise KeyboardInterrupt

    for number in _SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, interrupt)
    # The pipe hears of a signal even while Prefect's handler is in place, or compiled code runs.
    heard, told = os.pipe()
    os.set_blocking(told, False)
    signal.set_wakeup_fd(told)
    Thread(target=_leave_after_grace, args=(heard,), daemon=True).start()
    try:
        yield
    finally:
        if received:
            _leave(received[0])


def _leave_after_grace(heard: int) -> None:
    while (number := os.read(heard, 1)[0]) not in _SIGNALS:
        pass
    time.sleep(_GRACE_SECONDS)
    _leave(number)


def _leave(number: int) -> NoReturn:
    try:
        os.write(2, b"Interrupted.\n")
    finally:
        os._exit(128 + number)
