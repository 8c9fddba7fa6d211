import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import settings

from firstlight.flows.runtime.prefect_defaults import NO_TELEMETRY
from firstlight.flows.runtime.server import local_server, new_secret
from tests import servers

# No test may reach the developer's own Prefect server, profiles or database.
_prefect_home = TemporaryDirectory()
for _name in [name for name in os.environ if name.startswith("PREFECT_")]:
    del os.environ[_name]
os.environ.update(NO_TELEMETRY, DO_NOT_TRACK="1", PREFECT_HOME=_prefect_home.name)
os.environ["PREFECT_API_AUTH_STRING"] = new_secret()  # That of the `prefect_api` server.

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None)
settings.load_profile("quick")


@pytest.fixture
def stages(tmp_path):
    """Let the test call stages directly, without Prefect."""
    from firstlight.tasks.cache.stage import StageCache

    with StageCache(tmp_path / "cache").in_use() as cache:
        yield cache


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which the project may not redistribute."""
    if "FIRSTLIGHT_TEST_DATA" not in os.environ:
        pytest.skip("FIRSTLIGHT_TEST_DATA is not set")
    return Path(os.environ["FIRSTLIGHT_TEST_DATA"])


@pytest.fixture
def run_pipeline(tmp_path):
    """Run the whole pipeline without Prefect, and return the folder of published files.

    Takes settings as keywords. `interactions` and `items` may be frames; with neither, it runs on
    the sample. Calls within one test share the output folder, and so the cache and earlier runs.
    """
    from firstlight.flows.results import publish_results
    from firstlight.flows.runtime.workspace import locked_workspace
    from firstlight.flows.settings import Settings

    def run(interactions=None, items=None, **chosen):
        for name, source in {"interactions": interactions, "items": items}.items():
            if hasattr(source, "to_parquet"):
                source.to_parquet(tmp_path / f"{name}.parquet")
                source = tmp_path / f"{name}.parquet"
            chosen[name] = source
        with locked_workspace(Settings(**{"out": tmp_path / "out", **chosen}), "run") as workspace:
            return publish_results(workspace).folder

    return run


@pytest.fixture(scope="session")
def prefect_api():
    """The address of a real Prefect server on loopback, with its scheduler running."""
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        patch.setenv("PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS", "2")
        patch.setenv("PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL", "1")
        patch.setenv("PREFECT_SERVER_UI_ENABLED", "false")
        server = stack.enter_context(local_server(os.environ["PREFECT_API_AUTH_STRING"]))
        patch.undo()
        server.wait_until_ready()
        yield f"{server.address}/api"


@pytest.fixture
def firstlight(tmp_path, prefect_api):
    """Run the real command in `tmp_path` against that server, and return the finished process."""

    def run(*arguments, **environment):
        return subprocess.run(
            [Path(sys.executable).with_name("firstlight"), *map(str, arguments)],
            cwd=tmp_path,
            env={**os.environ, "PREFECT_API_URL": prefect_api, **environment},
            capture_output=True,
            text=True,
            timeout=600,
        )

    return run


@pytest.fixture(scope="session")
def postgres():
    """The address of a real PostgreSQL server on loopback, with its password."""
    if not servers.find_initdb():
        pytest.skip("PostgreSQL is not installed")
    with servers.postgres_server() as address:
        yield address


@pytest.fixture(scope="session")
def s3_environment():
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS's weed is not on PATH")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        with servers.s3_server() as environment:
            yield environment


@pytest.fixture
def s3(s3_environment, monkeypatch):
    """A client of a real S3 server on loopback, which s3:// addresses now lead to."""
    for name, value in s3_environment.items():
        monkeypatch.setenv(name, value)
    return servers.s3_client(s3_environment)


@pytest.fixture
def browser_page():
    """Open a file in headless Chromium. Return the page, and a list that gathers its faults.

    A fault is any console message, script error, dialog, or request for something else.
    """
    from playwright.sync_api import sync_playwright

    found = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    chromium = next(filter(None, found), None) or pytest.skip("Chromium is not on PATH")

    def open_page(path):
        page, faults = playwright.chromium.launch(executable_path=chromium).new_page(), []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda fault: faults.append(fault))
        page.on("request", lambda sent: sent.url == path.as_uri() or faults.append(sent.url))
        page.goto(path.as_uri())
        return page, faults

    with sync_playwright() as playwright:
        yield open_page
