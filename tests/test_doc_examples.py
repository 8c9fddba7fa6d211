"""Every SQL example, and every `show` or `query` command, in the docs runs on the sample."""

import re
import shlex
from pathlib import Path

import duckdb
import pytest

from firstlight.flows.cli import exit_status
from firstlight.flows.results import publish_results
from firstlight.flows.runtime.workspace import locked_workspace
from firstlight.flows.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = "\n".join(
    page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
)
STATEMENTS = [
    statement.query.strip()
    for block in re.findall(r"^```sql\n(.*?)^```", PAGES, re.DOTALL | re.MULTILINE)
    for statement in duckdb.extract_statements(block)
]
COMMANDS = re.findall(
    r"^(?:\$ )?(?:uv run )?firstlight ((?:show|query) .*?)(?: > \S+)?$", PAGES, re.MULTILINE
)
# A first run has nothing earlier to compare with, and the sample shows every new item.
MAY_BE_EMPTY = re.compile("changes|outcomes|unexposed|from lift|experiment_users")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    with locked_workspace(Settings(out=folder / "firstlight-sample"), "run") as workspace:
        publish_results(workspace)
    return folder


def test_the_examples_were_found():
    assert len(STATEMENTS) > 20
    assert len(COMMANDS) > 5


@pytest.mark.parametrize("sql", STATEMENTS)
def test_sql_example(folder, sql, monkeypatch):
    monkeypatch.chdir(folder)
    path = folder / "firstlight-sample/latest/firstlight.duckdb"

    with duckdb.connect(path, read_only=True) as connection:
        assert connection.execute(sql).fetchall() or MAY_BE_EMPTY.search(sql)


@pytest.mark.parametrize("command", COMMANDS)
def test_command_example(folder, command, monkeypatch, capsys):
    monkeypatch.chdir(folder)

    assert exit_status(shlex.split(command, comments=True)) == 0
    assert capsys.readouterr().out
