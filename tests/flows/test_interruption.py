import os
import signal

import pytest

from tests.flows.processes import eventually, started

pytestmark = pytest.mark.slow


def test_ctrl_c_inside_a_query_gives_one_line(tmp_path, run_pipeline):
    out = run_pipeline(method="random").parents[1]
    log, sign = tmp_path / "log", tmp_path / "sign.csv"
    sql = f"copy (select 1) to '{sign}'; select max(hash(range)) from range(1e13::bigint)"
    with started("firstlight", "query", sql, "--out", out, folder=tmp_path, log=log) as process:
        eventually(sign.exists)
        process.send_signal(signal.SIGINT)

        assert process.wait(60) == 130
    assert log.read_text() == "Interrupted.\n"


def test_a_killed_check_leaves_no_copy_behind(tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    (tmp_path / "log.csv").write_text("user_id,item_id\n" + "u,a\n" * 5_000_000)
    (tmp_path / "items.csv").write_text("item_id,brand\na,x\n")
    command = "firstlight", "check", "--interactions", "log.csv", "--items", "items.csv"
    with started(*command, folder=tmp_path, log=tmp_path / "log", TMPDIR=str(scratch)) as process:
        eventually(lambda: [*scratch.glob("*/*")], pause=0.01)
        os.killpg(process.pid, signal.SIGKILL)

        assert process.wait() == -signal.SIGKILL
    eventually(lambda: not [*scratch.iterdir()], seconds=30)
