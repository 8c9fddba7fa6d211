import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.flows.processes import eventually

pytestmark = pytest.mark.slow

FROM_PYTHON = """
import sys
from firstlight.flows import Settings, recommend
from firstlight.flows.runtime.server import temporary_server

for _ in range(2):
    recommend(Settings(method="random"))
print("Server:", temporary_server().address, flush=True)
sys.stdin.read()
"""


def test_it_needs_a_secret_ignores_the_user_s_settings_and_leaves_nothing(tmp_path):
    home, scratch = tmp_path / "home", tmp_path / "scratch"
    for folder in home, scratch:
        folder.mkdir()
    (home / "prefect.db").write_text("The database of a later Prefect.")
    (home / "profiles.toml").write_text(
        'active = "mine"\n[profiles.mine]\nPREFECT_SERVER_API_BASE_PATH = "/mine"\n'
    )
    (tmp_path / ".env").write_text("PREFECT_SERVER_CSRF_PROTECTION_ENABLED=true\n")
    environment = os.environ | {
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{home}/prefect.db",
        "TMPDIR": str(scratch),
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}

    command = [sys.executable, "-c", FROM_PYTHON]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, **pipes) as notebook:
        address = next(line for line in notebook.stdout if line.startswith("Server:")).split()[1]
        assert httpx.post(f"{address}/api/flow_runs/filter").status_code == 401
        notebook.kill()

    assert (tmp_path / "firstlight-sample/latest/report.html").exists()
    assert sorted(path.name for path in home.iterdir()) == ["prefect.db", "profiles.toml"]
    eventually(lambda: not [*scratch.iterdir()], seconds=30)
    with pytest.raises(httpx.ConnectError):
        httpx.get(f"{address}/api/health")


def test_a_run_needs_no_home_no_writable_install_and_not_the_proxy(tmp_path):
    # Even root cannot make a folder below a file.
    installed, scratch = tmp_path / "installed/firstlight", tmp_path / "scratch"
    scratch.mkdir()
    for name in "data", "flows", "sql", "tasks":
        skipped = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(__file__).parents[2] / name, installed / name, ignore=skipped)
    for package in installed.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    script = "from firstlight.flows.cli import main; main()"

    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))  # Ours, and not listening.
        environment = {
            "HOME": f"{os.devnull}/home",
            "HTTP_PROXY": f"http://127.0.0.1:{proxy.getsockname()[1]}",
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(installed.parent),
            "TMPDIR": str(scratch),
        }
        command = [sys.executable, "-c", script, "run", "--method", "random"]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    assert done.returncode == 0, done.stderr
    assert all(line.endswith(" s") for line in done.stderr.splitlines()), done.stderr
    assert [*scratch.glob("firstlight-*/**/*.nbi")], "The kernels were not kept for the next run."
