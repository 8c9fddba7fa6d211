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
