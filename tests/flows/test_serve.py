import os
import re
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import httpx
import pytest
from filelock import FileLock

from firstlight.data import SAMPLE
from tests.flows.processes import eventually, records, started

pytestmark = pytest.mark.slow

INTERVAL = 10


@pytest.fixture(scope="module")
def home():
    """A PREFECT_HOME that every user may look into."""
    with TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(SAMPLE, tmp_path / "project")


@pytest.fixture
def serve(project, home, tmp_path):
    @contextmanager
    def start(port=0):
        log = tmp_path / "serve.log"
        with started(
            *("firstlight", "serve", "--interval", INTERVAL, "--port", port, "--method", "random"),
            *("--interactions", "interactions.csv", "--items", "items.csv"),
            *("--deployment", tmp_path.name),
            folder=project,
            log=log,
            PREFECT_HOME=str(home),
        ) as process:
            greeting = r"UI is at (\S+)\nSign in with the password in (\S+)\.\n"
            address, secret_file = eventually(lambda: re.search(greeting, log.read_text())).groups()
            secret = Path(secret_file).read_text().strip()

            def read(kind, **filters):
                ours = {"deployments": {"name": {"any_": [tmp_path.name]}}}
                return records(f"{address}/api", kind, secret, **ours, **filters)

            def runs(state):
                return read("flow_runs", flow_runs={"state": {"type": {"any_": [state]}}})

            yield SimpleNamespace(
                process=process, address=address, log=log, secret=secret, read=read, runs=runs
            )

    return start


def held_lock(project):
    """Keep any run in the state Running, for as long as the test holds this."""
    return FileLock(project / "firstlight-out/.firstlight/lock")


def descendants(pid):
    listed = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,stat="], text=True)
    rows = [line.split() for line in listed.splitlines()]
    children = [int(child) for child, parent, _ in rows if int(parent) == pid]
    return children + [each for child in children for each in descendants(child)]


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


def test_after_a_hard_kill_a_restart_publishes_again(serve, project):
    with held_lock(project), serve() as first:
        (killed,) = eventually(lambda: first.runs("RUNNING"))
        eventually(lambda: "Waiting for another run" in first.log.read_text())
        orphans = descendants(first.process.pid)
        first.process.kill()
        eventually(lambda: not any(map(is_alive, orphans)), seconds=60)

    restarted = time.monotonic()
    with serve(port=first.address.rpartition(":")[2]) as second:
        run = eventually(lambda: second.runs("COMPLETED"), seconds=INTERVAL + 240)[0]
        print(f"Published {time.monotonic() - restarted:.0f} s after the restart.")

        assert (project / "firstlight-out/latest/recommendations.parquet").exists()
        assert [each["id"] for each in second.runs("CRASHED")] == [killed["id"]]
        assert second.secret == first.secret
        assert run["parameters"]["settings"]["method"] == "random"
        keys = {artifact["key"] for artifact in second.read("artifacts")}
        assert keys == {"firstlight-summary", "firstlight-checks"}


def test_strangers_are_refused_errors_are_brief_and_systemd_s_stop_is_prompt(serve, project, home):
    (project / "items.csv").unlink()
    with serve() as served:
        page = httpx.get(served.address, follow_redirects=True, headers={"accept": "text/html"})
        assert "<html" in page.text
        ours = f"deployments/{eventually(lambda: served.read('deployments'))[0]['id']}"
        for path in "artifacts/filter", f"{ours}/pause_deployment", f"{ours}/create_flow_run":
            for login in None, ("firstlight", ""):
                answer = httpx.post(f"{served.address}/api/{path}", json={}, auth=login)
                assert answer.status_code == 401
        for path in home / "firstlight-secret", *home.glob("prefect.db*"):
            assert not path.stat().st_mode & 0o077
            if os.geteuid() == 0:
                as_other = subprocess.run(["cat", path], user="nobody", capture_output=True)
                assert b"Permission denied" in as_other.stderr

        failed = eventually(lambda: served.runs("FAILED"))[0]
        assert "items.csv: no file is there" in failed["state"]["message"]

        with held_lock(project):
            eventually(lambda: "Waiting for another run" in served.log.read_text())
            everyone = [served.process.pid, *descendants(served.process.pid)]
            stopped = time.monotonic()
            for pid in everyone:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGTERM)
            assert served.process.wait(25) == 0  # Prefect's own patience with a run is 30 s.
            print(f"Stopped in {time.monotonic() - stopped:.1f} s.")
        eventually(lambda: not any(map(is_alive, everyone)), seconds=10)

    log = served.log.read_text()
    assert "items.csv: no file is there" in log
    assert "Traceback" not in log
    assert served.secret not in log
