import subprocess
import sys

import pytest

from firstlight.flows.cli import exit_status
from firstlight.flows.cli.check import check
from firstlight.flows.settings import Settings
from firstlight.tasks.core.errors import InputError


def test_check_shows_roles_kinds_counts_and_problems(tmp_path):
    (tmp_path / "log.csv").write_text(
        "Customer ID,sku,till\nu,a,1\nv,a,1\nw,a,1\nx,a,1\nu,gone,1\n"
    )
    (tmp_path / "items.csv").write_text("sku,brand\na,Acme\nb,Acme\n")
    settings = Settings(interactions=tmp_path / "log.csv", items=tmp_path / "items.csv")
    text = check(settings)

    for expected in (
        "the user is 'Customer ID'",
        "not used: 'till'",
        "category: 'brand'",
        "1  new items",
        "'gone'",
    ):
        assert expected in text
    with pytest.raises(InputError, match="--user-column"):
        check(settings.model_copy(update={"user_column": "who"}))


def test_a_refusal_ends_with_the_flags_that_were_tried_and_work(tmp_path, capsys):
    (tmp_path / "log.csv").write_text("Zoë,a,5\nZoë,b,4\nBo,a,5\n", encoding="cp1252")
    (tmp_path / "items.csv").write_text("sku,brand\na,Acme\nb,Acme\nc,Acme\n")
    command = ["check", "--interactions", f"{tmp_path}/log.csv", "--items", f"{tmp_path}/items.csv"]
    command += ["--top", "3", "--method", "random", "--out", f"{tmp_path}/out"]

    assert exit_status(command) == 1
    flags = "--encoding cp1252 --interactions-header user_id,item_id,rating"
    assert f"  {flags}\n" in capsys.readouterr().err
    assert exit_status([*command, *flags.split()]) == 0


def test_the_command_needs_no_prefect_and_leaves_no_files(tmp_path):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-c",
        "from firstlight.flows.cli import main; main()",
        "check",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)

    assert "The inputs can be used." in done.stdout
    assert " prefect\n" not in done.stderr
    assert not list(tmp_path.iterdir())
