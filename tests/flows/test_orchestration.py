import os
import re
from pathlib import Path

import httpx
import pytest

from firstlight.flows.pipeline import recommend
from firstlight.flows.settings import Settings
from firstlight.tasks.cache.stage import stage
from firstlight.tasks.core.errors import InputError, TransientError
from tests.flows.processes import eventually, records

pytestmark = pytest.mark.slow


@pytest.fixture
def in_flow(tmp_path, prefect_api, monkeypatch):
    """Call a function inside a real flow's workspace. Return its result and the flow run's id."""
    from firstlight.flows.runtime import orchestration, task_graph  # noqa: I001  It switches telemetry off first.
    from prefect.context import FlowRunContext
    from prefect.settings import PREFECT_API_URL, temporary_settings

    monkeypatch.setattr(task_graph, "RETRY_DELAYS", [0.01, 0.01])

    def run(body):
        @orchestration.flow("trial")
        def trial():
            with orchestration.open_workspace(Settings(out=tmp_path), "run"):
                return body(), str(FlowRunContext.get().flow_run.id)

        return trial()

    settings = {PREFECT_API_URL: prefect_api, "logging.to_api.enabled": False}
    with temporary_settings(settings):
        yield run


def failing(errors):
    """Make a stage that raises these errors in turn, and then works."""

    @stage
    def fetch(out: Path) -> None:
        if errors:
            raise errors.pop()
        (out / "file").write_text("done")

    return fetch


def test_a_passing_fault_is_retried(in_flow):
    folder, _ = in_flow(failing([ConnectionResetError(), TransientError("A lock is held.")]))

    assert (folder / "file").read_text() == "done"


def test_retries_come_to_an_end(in_flow):
    errors = [TransientError("Still down.")] * 5

    with pytest.raises(TransientError):
        in_flow(failing(errors))
    assert len(errors) == 2


@pytest.mark.parametrize("error", [InputError("Line 3 is cut."), PermissionError(), KeyError()])
def test_bad_input_and_bugs_are_not_retried(in_flow, error):
    errors = [error] * 2

    with pytest.raises(type(error)):
        in_flow(failing(errors))
    assert len(errors) == 1


def test_prefect_reuses_a_stage_only_while_its_files_are_whole(in_flow, prefect_api):
    fetch = failing([])
    folder, first = in_flow(fetch)
    _, second = in_flow(fetch)
    (folder / "file").unlink()
    _, third = in_flow(fetch)
    record = folder.with_suffix(".json")
    assert '"type":"json"' in record.read_text()
    record.write_text("{damaged")
    _, fourth = in_flow(fetch)

    def final_state(run_id):
        filters = {
            "flow_runs": {"id": {"any_": [run_id]}},
            "task_runs": {"state": {"type": {"any_": ["COMPLETED"]}}},
        }
        return eventually(lambda: records(prefect_api, "task_runs", **filters))[0]["state_name"]

    states = [final_state(run_id) for run_id in (first, second, third, fourth)]
    assert states == ["Completed", "Cached", "Completed", "Completed"]
    assert (folder / "file").read_text() == "done"


def test_the_server_sees_which_task_feeds_which_and_what_each_did(firstlight, prefect_api):
    for _ in range(2):
        assert firstlight("run", "--method", "random").returncode == 0
    second, first = records(prefect_api, "flow_runs", sort="START_TIME_DESC", limit=2)

    for run, verb in (first, "Computed"), (second, "Reused"):
        of_run = {"flow_runs": {"id": {"any_": [run["id"]]}}}

        def recorded(of_run=of_run):
            tasks = records(prefect_api, "task_runs", **of_run)
            is_whole = all(task["state_type"] == "COMPLETED" for task in tasks)
            return is_whole and "publish" in {task["name"] for task in tasks} and tasks

        names = {task["id"]: task["name"] for task in eventually(recorded)}
        login = tuple(os.environ["PREFECT_API_AUTH_STRING"].split(":"))
        graph = httpx.get(f"{prefect_api}/flow_runs/{run['id']}/graph-v2", auth=login).json()
        feeding = {
            names[key]: {names[parent["id"]] for parent in node["parents"]}
            for key, node in graph["nodes"]
        }
        assert [name for name, parents in feeding.items() if not parents] == ["locate inputs"]
        assert feeding["ingest interactions"] == {"locate inputs"}
        assert feeding["mine rules"] == {"separate items"}
        assert feeding["partition items"] == {"mine rules"}
        assert {"export results", "write report"} <= feeding["publish"]

        logs = records(prefect_api, "logs", logs={"flow_run_id": {"any_": [run["id"]]}})
        said = {
            names[log["task_run_id"]]: log["message"]
            for log in logs
            if log["task_run_id"] and not log["message"].startswith("Finished in state")
        }
        assert said.keys() == feeding.keys()
        assert re.match(rf"{verb} separate_items-.*new items: \d+", said["separate items"], re.S)


def test_a_failure_leaves_no_record_in_the_cache(in_flow, tmp_path):
    with pytest.raises(InputError):
        in_flow(failing([InputError("Line 3 is cut.")]))

    assert [path.name for path in (tmp_path / ".firstlight/cache").iterdir()] == ["uses.json"]


def test_settings_given_as_a_dict_are_recorded_without_their_password():
    recorded = recommend.serialize_parameters({"settings": {"items": "postgres://a:hush@db/shop"}})

    assert recorded["settings"]["items"] == "postgres://a@db/shop"
