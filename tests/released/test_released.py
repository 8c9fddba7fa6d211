"""What a release wrote still opens, and what it accepted still works. See make.py."""

import json
import pkgutil
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from firstlight.flows.cli import exit_status
from firstlight.flows.cli.flags import fields_by_heading
from firstlight.flows.results import publish_results
from firstlight.flows.runtime.workspace import locked_workspace
from firstlight.flows.settings import COMMAND_SETTINGS, Settings
from tests.shop import rows

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))
# The `internal` schema and the code columns were never promised.
PUBLIC_COLUMNS = """
select table_name, column_name, data_type from duckdb_columns()
where not internal and schema_name = 'main' and column_name not like '%_code'
"""
MACROS = "select function_name, parameters::text from duckdb_functions() where not internal"


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda path: path.name)
def released(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    shutil.unpack_archive(request.param, folder)
    return folder


@pytest.fixture(scope="module")
def upgraded(released, tmp_path_factory):
    """The folder that today's code publishes on the third day, into a copy of the old output."""
    folder = shutil.copytree(released, tmp_path_factory.mktemp("upgraded") / "shop", symlinks=True)
    recorded = json.loads((folder / "out/latest/manifest.json").read_text())["settings"]
    paths = {"interactions": "day3.csv", "items": "items.csv", "out": "out", "base_folder": folder}
    with locked_workspace(Settings(**recorded | paths), "run") as workspace:
        return publish_results(workspace).folder


def test_there_is_a_release_to_test():
    assert ARCHIVES


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (["show", "user", "u0"], "Comedy new2"),
        (["show", "item", "comedy-new2"], "u0"),
        (["show", "group", "0"], "genre"),
        (["query", "select sum(hit_count) + 100 from outcomes_by_run", "--format", "csv"], "101"),
    ],
)
def test_its_output_opens(released, capsys, command, expected):
    assert exit_status([*command, "--out", str(released / "out")]) == 0
    assert expected in capsys.readouterr().out


def test_its_runs_stay_whole_and_in_the_views_of_outcomes_and_changes(released, upgraded):
    old_runs = sorted((released / "out/runs").iterdir())

    for run in old_runs:
        for path in run.iterdir():
            assert (upgraded.parent / run.name / path.name).read_bytes() == path.read_bytes()
    outcomes = dict(rows(upgraded, "select run_id, hit_count from outcomes_by_run"))
    assert set(outcomes) == {run.name for run in old_runs}
    assert outcomes[old_runs[-1].name] == 1  # u2 tried comedy-new2, which that run had listed.
    assert ("comedy-new2",) in rows(upgraded, "select item_id from item_changes")
    assert rows(upgraded, "from list_changes where item_id = 'comedy-new2'")


def test_its_files_columns_views_and_macros_are_still_published(released, upgraded):
    old = (released / "out/latest").resolve()

    for path in old.glob("*.parquet"):
        before, now = (pq.read_schema(each / path.name) for each in (old, upgraded))
        assert list(before) == list(now)[: len(before)]
    for query in PUBLIC_COLUMNS, MACROS:
        assert set(rows(old, query)) - set(rows(upgraded, query)) == set()
    before, now = (json.loads((each / "manifest.json").read_text()) for each in (old, upgraded))
    assert before["format_version"] == now["format_version"]
    assert set(before) <= set(now)
    assert set(before["files"]) <= set(now["files"])
    assert set(before["checks"]) <= set(now["checks"])


def choices(schema):
    """Yield values that a setting's JSON schema allows: its default, and each named one."""
    yield schema["default"]
    yield from schema.get("enum", [])
    yield from ([each] for each in schema.get("items", {}).get("enum", []))
    yield from ({"a": each} for each in schema.get("additionalProperties", {}).get("enum", []))
    for option in schema.get("anyOf", []):
        yield from option.get("enum", [])


def test_its_settings_are_still_flags_and_take_the_same_values(released):
    for command, schema in json.loads((released / "settings.json").read_text()).items():
        model = COMMAND_SETTINGS[command]
        flags = {name for names in fields_by_heading(model).values() for name in names}
        assert set(schema["properties"]) - flags == set()
        for name, setting in schema["properties"].items():
            for value in choices(setting):
                model.model_validate({name: value})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("entrypoint", "name", "settings"),
    [
        ("pipeline.recommend", "firstlight", "Settings"),
        ("evaluate.backtest", "firstlight-backtest", "BacktestSettings"),
        ("reproduce.reproduce_papers", "firstlight-papers", "ReproduceSettings"),
    ],
)
def test_its_imports_and_deployments_find_their_flows(released, entrypoint, name, settings):
    from prefect.flows import load_flow_from_entrypoint

    flow = load_flow_from_entrypoint(f"firstlight.flows.{entrypoint}")
    stored = json.loads((released / "out/latest/manifest.json").read_text())["settings"]

    assert flow is pkgutil.resolve_name(f"firstlight.flows:{entrypoint.partition('.')[2]}")
    assert flow.name == name
    taken = flow.validate_parameters({"settings": stored})["settings"]
    assert type(taken) is pkgutil.resolve_name(f"firstlight.flows:{settings}")
    assert taken.method == "im-ibcf"
