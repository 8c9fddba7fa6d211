import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.update(
    DO_NOT_TRACK="1",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
    PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS="false",
)

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None)
settings.load_profile("quick")


@pytest.fixture
def stages(tmp_path):
    """Let the test call stages directly, without Prefect."""
    from firstlight.tasks.stage import StageCache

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
    from firstlight.flows.settings import Settings
    from firstlight.flows.workspace import locked_workspace

    def run(interactions=None, items=None, **chosen):
        for name, source in {"interactions": interactions, "items": items}.items():
            if hasattr(source, "to_parquet"):
                source.to_parquet(tmp_path / f"{name}.parquet")
                source = tmp_path / f"{name}.parquet"
            chosen[name] = source
        with locked_workspace(Settings(**{"out": tmp_path / "out", **chosen}), "run") as workspace:
            return publish_results(workspace).folder

    return run
