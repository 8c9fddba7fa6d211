import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from firstlight.tasks.outputs.tables import FORMAT_VERSION

ROOT = Path(__file__).parents[2]
FOLDERS = ("data", "flows", "sql", "tasks")


@pytest.mark.slow
def test_a_wheel_holds_every_file_and_runs_outside_the_checkout(tmp_path, prefect_api):
    source, installed = tmp_path / "source", tmp_path / "installed"
    for name in FOLDERS:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    expected = {f"firstlight/{p.relative_to(source)}" for p in source.rglob("*") if p.is_file()}
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, source)

    subprocess.run(["uv", "build", "--quiet", "--python", sys.executable], cwd=source, check=True)

    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        assert expected - set(wheel.namelist()) == set()
        wheel.extractall(installed)
    script = "from firstlight.flows import cli; print(cli.__file__); cli.main()"
    output = subprocess.check_output(
        [sys.executable, "-c", script, "run", "--method", "im-ibcf"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": installed, "PREFECT_API_URL": prefect_api},
        text=True,
    )
    assert output.startswith(str(installed))
    assert (tmp_path / "firstlight-sample/latest/report.html").exists()


@pytest.mark.slow
@pytest.mark.parametrize("version", ["1.0.0", "1.4.1"])
def test_the_database_opens_in_older_duckdbs(run_pipeline, version):
    database = run_pipeline(method="im-ibcf") / "firstlight.duckdb"
    script = """
import sys, duckdb
connection = duckdb.connect(sys.argv[1], read_only=True)
tables = "select table_schema, table_name from information_schema.tables"
for schema, name in connection.sql(tables).fetchall():
    connection.sql(f"select count(columns(*)) from {schema}.{name}").fetchall()
macros = "select schema_name, function_name, len(parameters) from duckdb_functions()"
for schema, name, n_parameters in connection.sql(f"{macros} where not internal").fetchall():
    connection.sql(f"from {schema}.{name}({', '.join('1' * n_parameters)})").fetchall()
print(duckdb.__version__, *connection.sql("select format_version from run_info").fetchone())
"""
    old_python = ["uv", "run", "--no-project", "--isolated", "--with", f"duckdb=={version}"]

    output = subprocess.check_output(
        [*old_python, "--python", "3.11", "python", "-c", script, database],
        cwd=database.parent,
        text=True,
    )

    assert output.split()[-2:] == [version, str(FORMAT_VERSION)]
