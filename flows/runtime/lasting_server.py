"""The process of `serve`'s server, with Prefect's UI and scheduler."""

import asyncio
import gc
import os
import socket
from contextlib import suppress
from threading import Event

from filelock import FileLock

from firstlight.flows.runtime.prefect_defaults import NO_TELEMETRY, prefer
from firstlight.flows.runtime.server_process import ApiServer, follow_parent


def main() -> None:
    gc.disable()
    os.umask(0o077)
    orphaned = Event()
    follow_parent(orphaned.set)
    prefer(NO_TELEMETRY)
    from prefect.settings import get_current_settings

    home = get_current_settings().home
    # By default Prefect unpacks its UI into the install, which may be read-only.
    static = {"PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "firstlight-ui")}
    prefer(static | {"PREFECT_SERVER_UI_API_URL": "/api"})
    for path in home.glob("prefect.db*"):  # It holds the summaries that the secret guards.
        with suppress(OSError):
            path.chmod(0o600)
    from prefect.server.api.server import create_app

    class Server(ApiServer):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            # Two servers that migrate a fresh database at once both fail.
            with FileLock(home / "firstlight-start.lock"):
                await super().startup(sockets)

        async def on_tick(self, counter: int) -> bool:
            return await super().on_tick(counter) or orphaned.is_set()

    asyncio.run(Server(create_app()).answer())


if __name__ == "__main__":
    main()
    os._exit(0)  # Its records are written. Unloading the modules would only keep the user waiting.
