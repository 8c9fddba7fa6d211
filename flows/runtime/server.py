"""Find the configured Prefect server, or else start one on loopback."""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from tempfile import TemporaryFile
from typing import IO

from firstlight.flows.runtime.prefect_defaults import configured_api_url, prefer
from firstlight.tasks.core.addresses import without_password
from firstlight.tasks.core.errors import FirstlightError
from firstlight.tasks.core.libraries import load_ahead

_LOOPBACK = "127.0.0.1"
_START_SECONDS = 300
_STOP_SECONDS = 20


@dataclass(frozen=True)
class LocalServer:
    process: "subprocess.Popen[bytes]"
    port: int
    log: IO[bytes]

    @property
    def address(self) -> str:
        return f"http://{_LOOPBACK}:{self.port}"

    def wait_until_ready(self) -> None:
        # The port is already listening, so one request waits for as long as the start takes.
        connection = HTTPConnection(_LOOPBACK, self.port, timeout=_START_SECONDS)
        try:
            connection.request("GET", "/api/health")
            connection.getresponse().read()
        except OSError as error:
            self.log.seek(0)
            lines = self.log.read().decode(errors="replace").strip().splitlines()
            raise FirstlightError(
                f"The local Prefect server did not start: {' '.join(lines[-3:]) or error} "
                "Check that PREFECT_HOME is writable and has space, or set PREFECT_API_URL."
            ) from error
        finally:
            connection.close()


@contextmanager
def local_server(*, temporary: bool, port: int = 0) -> Iterator[LocalServer]:
    """Start Prefect's server in a process that ends with this one, even if this one is killed.

    Prefect's own launcher first imports the whole server into the client, which takes seconds,
    and leaves the server running after a kill.
    """
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise FirstlightError(
            f"Cannot start a Prefect server on port {port}: {error.strerror}. If one already runs "
            "there, name it in PREFECT_API_URL. Otherwise choose another --port."
        ) from error
    with TemporaryFile() as log:
        with listener:
            module = "firstlight.flows.runtime.server_process"
            kind = "temporary" if temporary else "lasting"
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, str(listener.fileno()), kind],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[listener.fileno()],
                start_new_session=True,  # It outlasts Ctrl-C, to record how the run ended.
            )
            server = LocalServer(process, listener.getsockname()[1], log)
        try:
            yield server
        finally:
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=_STOP_SECONDS)  # Closes its input, which stops it.
            process.kill()
            process.wait()


@contextmanager
def server_for_one_run() -> Iterator[None]:
    """Use the configured server, or else a temporary one."""
    if os.environ.get("PREFECT_API_URL"):
        with connection_explained():
            yield
        return
    # Only Prefect can tell whether a profile names a server. Ours starts while we ask.
    with local_server(temporary=True) as server:
        if configured_api_url():
            server.process.kill()
            with connection_explained():
                yield
            return
        # Nobody reads a temporary server's logs, and sending them delays the exit.
        use_server(server, PREFECT_LOGGING_TO_API_ENABLED="false")
        load_ahead()
        server.wait_until_ready()
        try:
            yield
        finally:
            from prefect.events.worker import EventsWorker

            EventsWorker.drain_all(timeout=_STOP_SECONDS)


def use_server(server: LocalServer, **defaults: str) -> None:
    os.environ.pop("PREFECT_API_URL", None)  # It may be set, and empty.
    prefer({"PREFECT_API_URL": f"{server.address}/api", **defaults})


@contextmanager
def connection_explained() -> Iterator[None]:
    """Turn a failure to use the configured server into one message."""
    api_url = configured_api_url()
    import httpx

    try:
        yield
    except (httpx.HTTPError, RuntimeError) as error:
        cause = error.__cause__ if isinstance(error, RuntimeError) else error
        if not isinstance(cause, httpx.HTTPError):
            raise
        raise FirstlightError(
            f"Cannot use the Prefect server at {without_password(api_url or '')}: {cause}. Start "
            "it, or remove PREFECT_API_URL from the environment and the profile to run without it."
        ) from error
