"""Serve Prefect's API on an inherited socket, until standard input closes."""

import asyncio
import gc
import os
import socket
import sys
from threading import Thread

from firstlight.flows.runtime.prefect_defaults import NO_TELEMETRY, TEMPORARY_SERVER, prefer

# We store no blocks, and registering them is a good part of the start.
_NO_BLOCKS = {"PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false"}


def serve_api(listener: socket.socket, *, temporary: bool) -> None:
    gc.disable()  # Starting up allocates a great deal and frees next to nothing.
    with_ui = {"PREFECT_SERVER_UI_API_URL": "/api"}
    prefer(NO_TELEMETRY | (TEMPORARY_SERVER | _NO_BLOCKS if temporary else with_ui))
    import uvicorn
    from filelock import FileLock
    from prefect.server.api.server import create_app
    from prefect.settings import get_current_settings

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            # Two servers that migrate a fresh database at once both fail.
            with FileLock(get_current_settings().home / "firstlight-start.lock"):
                await super().startup(sockets)
            gc.freeze()
            gc.enable()

    server = Server(uvicorn.Config(create_app(ephemeral=temporary), log_level="error"))

    def stop_with_parent() -> None:
        sys.stdin.buffer.read()
        server.should_exit = True

    Thread(target=stop_with_parent, daemon=True).start()
    asyncio.run(server.serve([listener]))


if __name__ == "__main__":
    serve_api(socket.socket(fileno=int(sys.argv[1])), temporary=sys.argv[2] == "temporary")
    os._exit(0)  # Its records are written. Unloading the modules would only keep the user waiting.
