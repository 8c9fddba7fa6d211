"""deployments-0.1.0.json holds every setting as version 0.1.0 wrote it into a deployment."""

import json
import shutil
from pathlib import Path
from pkgutil import resolve_name

import pytest
import yaml

from firstlight.data import SAMPLE
from tests.flows.processes import post, records, started

STORED = Path(__file__).with_name("deployments-0.1.0.json").read_text()


@pytest.mark.parametrize("name", json.loads(STORED))
def test_the_entry_points_take_the_stored_parameters(name):
    stored = json.loads(STORED)[name]
    today = yaml.safe_load((Path(__file__).parents[2] / "prefect.yaml").read_text())["deployments"]

    assert {each["name"]: each["entrypoint"] for each in today}[name] == stored["entrypoint"]
    flow = resolve_name(stored["entrypoint"])
    settings = flow.validate_parameters({"settings": stored["settings"]})["settings"]
    settings.require_deployable()
    assert (settings.top, settings.out) == (3, Path("/shop/firstlight-out"))


@pytest.mark.slow
def test_a_stored_deployment_still_publishes(prefect_api, tmp_path):
    shop = shutil.copytree(SAMPLE, tmp_path / "shop")
    (shop / "never.csv").write_text("user_id,item_id\nU0001,nothing\n")
    stored = json.loads(STORED.replace("/shop", str(shop)))["nightly"]

    def create(path, **body):
        return post(f"{prefect_api}/{path}", **body).raise_for_status().json()["id"]

    deployment = create(
        "deployments/",
        name="released",
        flow_id=create("flows/", name="firstlight"),
        entrypoint=stored["entrypoint"],
        parameters={"settings": stored["settings"]},
        pull_steps=[],
    )
    run = create(f"deployments/{deployment}/create_flow_run")
    command = "prefect", "flow-run", "execute", run
    with started(*command, folder=shop, log=tmp_path / "log", PREFECT_API_URL=prefect_api) as ran:
        assert ran.wait(300) == 0

    (finished,) = records(prefect_api, "flow_runs", flow_runs={"id": {"any_": [run]}})
    assert finished["state_type"] == "COMPLETED"
    assert (shop / "firstlight-out/latest/recommendations.parquet").exists()
