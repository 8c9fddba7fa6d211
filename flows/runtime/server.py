"""Start Prefect's server on loopback, in a process that ends with this one even if this is killed.

Prefect's own launcher first imports the whole server into the client, which takes seconds, lets
every local user in, and leaves the server running after a kill.
"""

import errno
import os
import secrets
import select
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection
from tempfile import TemporaryFile
from threading import Lock
from typing import IO

from firstlight.flows.runtime.prefect_defaults import configured_api_url
from firstlight.tasks.core.addresses import without_password
from firstlight.tasks.core.errors import FirstlightError

_LOOPBACK = "127.0.0.1"
_START_SECONDS = 300
_STOP_SECONDS = 15


@dataclass(frozen=True)
class LocalServer:
    process: "subprocess.Popen[bytes]"
    port: int
    secret: str = field(repr=False)
    log: IO[bytes]

    @property
    def address(self) -> str:
        return f"http://{_LOOPBACK}:{self.port}"

    @property
    def client_settings(self) -> dict[str, str]:
        return {"PREFECT_API_URL": f"{self.address}/api", "PREFECT_API_AUTH_STRING": self.secret}

    def wait_until_ready(self, meanwhile: Iterable[Callable[[], object]] = ()) -> None:
        """Wait, and spend the time on as many steps of `meanwhile` as fit."""
        # The port is already listening, so one request waits for as long as the start takes.
        connection = HTTPConnection(_LOOPBACK, self.port, timeout=_START_SECONDS)
        try:
            connection.request("GET", "/api/health")
            answered = select.poll()
            answered.register(connection.sock, select.POLLIN)
            for step in meanwhile:
                if not answered.poll(0):
                    step()
            connection.getresponse().read()
        except OSError as error:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(_STOP_SECONDS)  # For its last words.
            self.log.seek(0)
            lines = self.log.read().decode(errors="replace").strip().splitlines()
            raise FirstlightError(
                f"The local Prefect server did not start: {' '.join(lines[-3:]) or error} "
                "Check that PREFECT_HOME and TMPDIR have space, or set PREFECT_API_URL."
            ) from error
        finally:
            connection.close()

    def stop(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            self.process.communicate(timeout=_STOP_SECONDS)  # Closes its input, which stops it.
        self.process.kill()
        self.process.wait()
        self.log.close()


_temporary: LocalServer | None = None
_temporary_lock = Lock()


def temporary_server() -> LocalServer:
    """Return this process's own server, which takes none of the user's settings for Prefect."""
    global _temporary
    with _temporary_lock:
        if _temporary is None or _temporary.process.poll() is not None:
            ours = {name: value for name, value in os.environ.items() if not _is_prefect_s(name)}
            _temporary = _start("temporary_server", 0, new_secret(), ours)
        return _temporary


@contextmanager
def local_server(secret: str | None = None, port: int = 0) -> Iterator[LocalServer]:
    """Start a whole server, with its UI and scheduler, on the user's Prefect database."""
    server = _start("lasting_server", port, secret or new_secret(), os.environ)
    try:
        yield server
    finally:
        server.stop()


def new_secret() -> str:
    return f"firstlight:{secrets.token_urlsafe(24)}"


@contextmanager
def connection_explained() -> Iterator[None]:
    """Turn a failure to use Prefect's server into one message."""
    api_url = configured_api_url()
    import httpx

    try:
        yield
    except (httpx.HTTPError, RuntimeError, ExceptionGroup) as error:
        cause: BaseException | None = error
        while isinstance(cause, RuntimeError | ExceptionGroup):
            cause = cause.exceptions[0] if isinstance(cause, ExceptionGroup) else cause.__cause__
        if not isinstance(cause, httpx.HTTPError):
            raise
        if not api_url:
            raise FirstlightError(f"Lost the local Prefect server: {cause}. Run again.") from error
        fix = "Start it, or remove PREFECT_API_URL from the environment and the profile."
        if isinstance(cause, httpx.HTTPStatusError) and cause.response.status_code == 401:
            fix = "Give its secret in PREFECT_API_AUTH_STRING."
        raise FirstlightError(
            f"Cannot use the Prefect server at {without_password(api_url)}: "
            f"{str(cause).partition(' for url')[0]}. {fix}"
        ) from error


def _is_prefect_s(variable: str) -> bool:
    return variable.upper().startswith("PREFECT_")


def _start(module: str, port: int, secret: str, environment: Mapping[str, str]) -> LocalServer:
    log = TemporaryFile()  # noqa: SIM115  It lasts as long as the server.
    with _listen(port) as listener:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.{module}", str(listener.fileno())],
            # Not an argument, which every user could read in the list of processes.
            env={**environment, "PREFECT_SERVER_API_AUTH_STRING": secret},
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            pass_fds=[listener.fileno()],
            start_new_session=True,  # It outlasts Ctrl-C, to record how the run ended.
        )
        return LocalServer(process, listener.getsockname()[1], secret, log)


def _listen(port: int) -> socket.socket:
    """Take the port, which the server of a killed `serve` may hold a little longer."""
    deadline = time.monotonic() + _STOP_SECONDS
    while True:
        try:
            return socket.create_server((_LOOPBACK, port))
        except OSError as error:
            if error.errno != errno.EADDRINUSE or time.monotonic() > deadline:
                raise FirstlightError(
                    f"Cannot start a Prefect server on port {port}: {error.strerror}. If one runs "
                    "there, name it in PREFECT_API_URL. Otherwise choose another --port."
                ) from error
            time.sleep(0.2)
