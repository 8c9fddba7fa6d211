"""Start the real programs that the slow tests need, and wait for what they do."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

PROGRAMS = Path(sys.executable).parent


@contextmanager
def started(program, *arguments, folder, log, **environment):
    """Run a program in a process group of its own, and end that group afterwards."""
    with log.open("w") as output:
        process = subprocess.Popen(
            [PROGRAMS / program, *map(str, arguments)],
            cwd=folder,
            env={**os.environ, "PATH": f"{PROGRAMS}:{os.environ['PATH']}", **environment},
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        # A worker with a run in flight outlives SIGTERM.
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        print(log.read_text())


def eventually(look, seconds=300, pause=0.5):
    """Return the first answer of `look` that is not empty."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "Gave up waiting."
        time.sleep(pause)
    return found


def post(url, secret=None, **body):
    """Call a Prefect server's API, by default with the secret of the tests' own server."""
    login = (secret or os.environ["PREFECT_API_AUTH_STRING"]).split(":")

    def answer():
        # 503 is the server's word for a busy database, which Prefect's own client also waits out.
        response = httpx.post(url, json=body, auth=tuple(login), timeout=60)
        return [response] if response.status_code != 503 else []

    return eventually(answer)[0]


def records(api, kind, secret=None, **filters):
    """Read flow runs, task runs, artifacts, logs or deployments from a Prefect server."""
    return post(f"{api}/{kind}/filter", secret, **filters).raise_for_status().json()


def first_finished_run(api, deployment, secret=None):
    filters = {
        "deployments": {"name": {"any_": [deployment]}},
        "flow_runs": {"state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}},
    }
    return eventually(lambda: records(api, "flow_runs", secret, **filters))[0]
