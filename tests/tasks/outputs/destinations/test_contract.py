"""What every destination promises."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest

from firstlight.tasks.core.errors import FirstlightError, InputError
from tests.flows.processes import post
from tests.servers import PASSWORD, free_ports
from tests.shop import ITEMS, RATINGS, log_of, publish

SLOW = pytest.mark.slow


@pytest.fixture(params=["folder", *(pytest.param(n, marks=SLOW) for n in ("bucket", "schema"))])
def place(request):
    return request.getfixturevalue(request.param)


def test_each_delivery_replaces_the_last_and_can_be_repeated(place, send):
    for number in 1, 2, 2, 3, 4:
        assert send(place, number) == place.read()


def test_neither_the_sample_nor_an_older_run_replaces_results(place, send):
    expected = send(place, 2)

    with pytest.raises(InputError, match="the sample never replaces"):
        send(place, 3, is_sample=True)
    with pytest.raises(InputError, match="later than this one"):
        send(place, 1)
    assert place.read() == expected


def test_a_reader_sees_one_whole_run_during_deliveries(place, send):
    whole, seen = [send(place, 1)], []

    with ThreadPoolExecutor(1) as pool:
        # Each run is kept for two more deliveries, so even the slowest reader finds its files.
        sending = pool.submit(lambda: [send(place, number, 70_000) for number in (2, 3)])
        while not sending.done():
            seen.append(place.read())

    whole += sending.result()
    assert len(seen) > 1
    assert all(each in whole for each in seen)


@SLOW
def test_a_delivery_that_is_killed_halfway_changes_nothing(place, send, run_of):
    send(place, 1)
    before = send(place, 2)

    command = [sys.executable, "-m", "tests.places", run_of(3, 100_000).folder, place.url]
    assert subprocess.run(command).returncode == -signal.SIGKILL

    assert place.read() == before
    if hasattr(place, "names"):
        assert "runs/20250101T000003.000Z/recommendations.parquet" in place.names()
    assert send(place, 4) == place.read()
    if hasattr(place, "names"):
        assert not any("000003" in name for name in place.names())


def test_a_failed_delivery_fails_the_run_and_the_next_repeats_it(folder, tmp_path):
    blocked = tmp_path / "blocked"
    blocked.write_text("a file where the folder should be")
    urls = [f"file://{blocked}/results", folder.url]

    with pytest.raises(FirstlightError, match=r"a delivery failed.*blocked"):
        publish(tmp_path, publish_to=urls)
    assert folder.read()[0][0] == (tmp_path / "out/latest").resolve().name

    blocked.unlink()
    second = publish(tmp_path, publish_to=urls)
    delivered = json.loads((blocked / "results/latest.json").read_text())
    assert delivered["run_id"] == second.name
    assert all(stage["cached"] for stage in delivered["stages"])
    for name in delivered["files"]:
        copy = blocked / "results/runs" / second.name / name
        assert copy.read_bytes() == (second / name).read_bytes()


@pytest.mark.parametrize(
    "url", ["results", "mysql://db/shop", "https://127.0.0.1/", "postgres://db/shop?schema="]
)
def test_an_address_that_cannot_work_is_refused_before_any_work(url, tmp_path):
    with pytest.raises(InputError, match=r"takes results|give the schema a name"):
        publish(tmp_path, publish_to=[url])
    assert not list(tmp_path.glob("out/.firstlight/cache/*-*"))


@SLOW
def test_the_command_reads_and_delivers_and_records_no_secret(
    firstlight, prefect_api, bucket, schema, tmp_path
):
    for name, frame in {"log": log_of(RATINGS), "items": ITEMS}.items():
        bucket.system.pipe_file(f"{bucket.url}/{name}.parquet", frame.to_parquet())
    down = f"postgresql://ana:{PASSWORD}@127.0.0.1:{free_ports(1)[0]}/shop"
    command = [
        *("run", "--method", "random", "--interactions", f"{bucket.url}/log.parquet"),
        *("--items", f"{bucket.url}/items.parquet"),
        *("--publish-to", bucket.url, "--publish-to", schema.url),
    ]

    failed, done = firstlight(*command, "--publish-to", down), firstlight(*command)

    assert failed.returncode and "Traceback" not in failed.stderr
    assert done.returncode == 0, done.stderr
    assert "Computed 0 stages" in done.stdout
    latest = (tmp_path / "firstlight-out/latest").resolve()
    assert bucket.read()[0][0] == latest.name
    for path in latest.glob("*.parquet"):
        delivered = schema.execute(f'select run_id from "{path.stem}"')
        assert delivered == [(latest.name,)] * pq.read_metadata(path).num_rows

    def recorded(kind, **wanted):
        return post(f"{prefect_api}/{kind}/filter", **wanted).raise_for_status()

    failures = {"name": {"like_": "deliver"}, "state": {"type": {"any_": ["FAILED"]}}}
    assert [run["run_count"] for run in recorded("task_runs", task_runs=failures).json()] == [3]
    texts = [recorded(kind).text for kind in ("flow_runs", "task_runs", "logs", "artifacts")]
    texts += [failed.stdout, failed.stderr, done.stdout, done.stderr]
    texts += [str(schema.execute("select manifest::text from latest_run"))]
    assert not any(PASSWORD in text for text in texts)
    files = (path for path in tmp_path.rglob("*") if path.is_file())
    assert not any(PASSWORD.encode() in path.read_bytes() for path in files)
