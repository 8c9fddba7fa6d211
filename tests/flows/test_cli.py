import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from firstlight.flows.runtime.prefect_defaults import NO_TELEMETRY
from firstlight.tasks.core.terminal import printable


def test_the_first_run_is_quiet_and_leaves_no_records(firstlight, tmp_path):
    result = firstlight("run", PREFECT_API_URL="", PREFECT_HOME=str(tmp_path / "home"))

    assert result.returncode == 0, result.stderr
    assert "synthetic sample" in result.stdout
    assert "Examples" in result.stdout
    assert "firstlight-sample/latest" in result.stdout
    assert all(line.endswith(" s") for line in result.stderr.splitlines()), result.stderr
    manifest = json.loads((tmp_path / "firstlight-sample/latest/manifest.json").read_text())
    assert manifest["format_version"] == 1
    assert len(manifest["inputs"]) == 2
    assert not [*(tmp_path / "home").glob("*")]
    assert "user_id" in firstlight("query", "from recommendations limit 1").stdout


def test_bad_input_gives_one_message_and_publishes_nothing(firstlight, tmp_path):
    (tmp_path / "log.csv").write_text("user_id,item_id,rating\nana,a,5\nben,a,4,surplus\n")
    (tmp_path / "items.csv").write_text("item_id,genre\na,drama\nb,drama\n")

    result = firstlight("run", "--interactions", "log.csv", "--items", "items.csv")

    assert result.returncode == 1
    assert result.stderr.count("Error") == 1
    assert "log.csv" in result.stderr
    assert "Traceback" not in result.stderr
    assert not (tmp_path / "firstlight-out/latest").exists()


@pytest.mark.slow
def test_a_server_that_is_down_gives_one_message(firstlight):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))  # Ours, and not listening.
        result = firstlight("run", PREFECT_API_URL=f"http://127.0.0.1:{held.getsockname()[1]}/api")

    assert result.returncode == 1
    assert "PREFECT_API_URL" in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.slow
def test_two_first_runs_at_once_both_succeed(firstlight, tmp_path):
    fresh = {"PREFECT_API_URL": "", "PREFECT_HOME": str(tmp_path / "home")}

    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: firstlight("run", **fresh), range(2)))

    assert [result.returncode for result in results] == [0, 0], results
    assert sum("Computed 0 stages" in result.stdout for result in results) == 1


def test_telemetry_is_off_unless_the_users_profile_turns_it_on(tmp_path):
    (tmp_path / "profiles.toml").write_text(
        'active = "mine"\n[profiles.mine]\nPREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS = true\n'
    )
    script = """
from firstlight.flows import recommend
from prefect.settings import get_current_settings
chosen = get_current_settings()
print(chosen.server.analytics_enabled, chosen.cloud.enable_orchestration_telemetry)
print(chosen.telemetry.enable_resource_metrics)
"""
    environment = {name: value for name, value in os.environ.items() if name not in NO_TELEMETRY}

    output = subprocess.check_output(
        [sys.executable, "-c", script], env=environment | {"PREFECT_HOME": tmp_path}, text=True
    )

    assert output.split() == ["False", "False", "True"]


def test_a_title_cannot_steer_the_terminal():
    assert printable("Café\x1b[2J\n") == "Café [2J "
