"""What both kinds of server do in their own process: answer on the socket that they inherit."""

import gc
import signal
import socket
import sys
from collections.abc import Callable
from threading import Thread
from types import FrameType
from typing import Any

import uvicorn


def follow_parent(stop: Callable[[], object]) -> None:
    """Stop when standard input closes, and only then.

    systemd signals all of a service's processes at once, but the parent needs us until it ends.
    """
    signal.signal(signal.SIGTERM, signal.SIG_IGN)

    def wait() -> None:
        sys.stdin.buffer.raw.read()  # type: ignore[union-attr]
        stop()

    Thread(target=wait, daemon=True).start()


class ApiServer(uvicorn.Server):
    def __init__(self, app: Any) -> None:
        super().__init__(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=3))

    async def answer(self) -> None:
        # The imports made a great many objects, and none of them will ever be garbage.
        gc.freeze()
        gc.enable()
        await self.serve([socket.socket(fileno=int(sys.argv[1]))])

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Ignore signals here too."""
