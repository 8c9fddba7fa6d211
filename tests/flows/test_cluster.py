import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pyarrow.parquet as pq
import pytest
from distributed import Client

from tests.flows.processes import eventually, started

pytestmark = pytest.mark.slow


@pytest.fixture
def cluster(tmp_path, prefect_api):
    """A real scheduler's address, and its two worker processes by name."""
    contact = tmp_path / "scheduler.json"
    common = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"

    def dask(name, *arguments):
        log = tmp_path / f"{name}.log"
        command = "dask", *arguments, *common, "--scheduler-file", contact
        return stack.enter_context(started(*command, folder=tmp_path, log=log))

    with ExitStack() as stack:
        dask("scheduler", "scheduler", "--port", 0)
        workers = {
            name: dask(name, "worker", "--name", name, "--nthreads", 1, "--no-nanny")
            for name in ("first", "second")
        }
        eventually(lambda: contact.exists() and contact.stat().st_size)
        client = stack.enter_context(Client(json.loads(contact.read_text())["address"]))
        client.wait_for_workers(2, timeout=120)
        yield client, workers


def assert_same_rows(first, second):
    names = [path.name for path in first.glob("*.parquet")]
    assert names
    for name in names:
        one, other = (pq.read_table(folder / name) for folder in (first, second))
        columns = [column for column in one.column_names if column != "run_id"]
        assert one.select(columns).equals(other.select(columns)), name


def test_workers_give_the_local_rows_even_if_one_is_killed(firstlight, cluster, tmp_path):
    client, workers = cluster
    on_dask = "run", "--dask-scheduler", client.scheduler.address, "--min-exposure", 2
    assert firstlight("run", "--out", "local", "--min-exposure", 2).returncode == 0

    result = firstlight(*on_dask, "--out", "whole")
    assert result.returncode == 0, result.stderr
    assert_same_rows(tmp_path / "local/latest", tmp_path / "whole/latest")
    stages = json.loads((tmp_path / "whole/latest/manifest.json").read_text())["stages"]
    assert [stage["name"] for stage in stages].count("rank_users") == 8
    assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    with ThreadPoolExecutor() as pool:
        running = pool.submit(firstlight, *on_dask, "--out", "cut", "--shards", 40)
        cache = tmp_path / "cut/.firstlight/cache"
        eventually(
            lambda: running.done() or len([*cache.glob("rank_users-*.json")]) > 4, pause=0.01
        )
        workers["first"].kill()
        assert len([*cache.glob("rank_users-*.json")]) < 40, "The kill came too late to matter."
    assert running.result().returncode == 0, running.result().stderr
    assert_same_rows(tmp_path / "local/latest", tmp_path / "cut/latest")


def test_a_backtest_runs_its_folds_on_the_workers(firstlight, cluster, tmp_path):
    client, _ = cluster
    backtest = "evaluate", "--folds", 2, "--methods", "im-ibcf"

    for place in ["local"], ["spread", "--dask-scheduler", client.scheduler.address]:
        result = firstlight(*backtest, "--out", *place)
        assert result.returncode == 0, result.stderr

    assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) == 2
    assert_same_rows(tmp_path / "local/evaluation", tmp_path / "spread/evaluation")


IN_A_NOTEBOOK = """
from firstlight.flows.runtime.orchestration import flow, open_workspace
from distributed import Client, LocalCluster
from firstlight.flows import Settings
from firstlight.tasks.cache.stage import spread

small = dict(n_workers=1, processes=False, protocol="tcp", host="127.0.0.1")
small["dashboard_address"] = "127.0.0.1:0"
with LocalCluster(**small) as named, Client(**small) as own:

    @flow("trial")
    def trial(address: str):
        settings = Settings(method="random", dask_scheduler=address)
        with open_workspace(settings, "run"):
            return spread(abs, [-1, -2])

    print(trial(named.scheduler_address), end=" ")
    print([each.workers[0].state.executed_count for each in (named, own.cluster)])
"""


def test_a_notebook_s_own_client_does_not_replace_the_named_scheduler(tmp_path):
    printed = subprocess.check_output([sys.executable, "-c", IN_A_NOTEBOOK], cwd=tmp_path)

    assert printed == b"[1, 2] [2, 0]\n"
