import re
import shutil
from pathlib import Path

import pytest

from firstlight.data import SAMPLE
from tests.flows.processes import first_finished_run, post, records, started

pytestmark = pytest.mark.slow


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(SAMPLE, tmp_path / "project")


def test_a_process_worker_completes_both_deployments(project, tmp_path, prefect_api):
    # The project's own file, but for schedules that fall due sooner.
    deployments = (Path(__file__).parents[2] / "prefect.yaml").read_text()
    (project / "prefect.yaml").write_text(re.sub(r'cron: "0 3.*"', "interval: 10", deployments))
    environment = {"PREFECT_API_URL": prefect_api, "PREFECT_WORKER_QUERY_SECONDS": "1"}

    def prefect(*arguments, folder=project):
        log = tmp_path / f"{arguments[0]}.log"
        return started(
            "prefect", *arguments, folder=folder, log=log, PWD=str(folder), **environment
        )

    for command in "work-pool create firstlight --type process", "--no-prompt deploy --all":
        with prefect(*command.split()) as process:
            assert process.wait(300) == 0
    ids = {each["name"]: each["id"] for each in records(prefect_api, "deployments")}

    def request_run(name, **body):
        return post(f"{prefect_api}/deployments/{ids[name]}/create_flow_run", **body)

    assert request_run("nightly", parameters={"settings": {"top": 0}}).is_client_error
    with prefect("worker", "start", "--pool", "firstlight", folder=tmp_path):
        assert first_finished_run(prefect_api, "nightly")["state_type"] == "COMPLETED"
        post(f"{prefect_api}/deployments/{ids['nightly']}/pause_deployment").raise_for_status()
        request_run("weekly-backtest").raise_for_status()
        assert first_finished_run(prefect_api, "weekly-backtest")["state_type"] == "COMPLETED"

    assert (project / "firstlight-out/latest/recommendations.parquet").exists()
    assert (project / "firstlight-out/evaluation/metrics.parquet").exists()
