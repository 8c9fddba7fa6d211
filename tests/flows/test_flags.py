import subprocess
import sys
from pathlib import Path

import pytest
from cyclopts import App

from firstlight.flows.cli import exit_status
from firstlight.flows.cli.flags import with_flags
from firstlight.flows.settings import COMMAND_SETTINGS, Settings
from firstlight.tasks.core.errors import InputError


def parsed(*arguments):
    received = []
    command = with_flags(Settings, received.append)
    App(default_command=command, result_action="return_none")([str(each) for each in arguments])
    return received[0]


def test_flags_win_over_the_file_even_when_they_give_the_default(tmp_path):
    config = tmp_path / "shop.toml"
    config.write_text("top = 5\naudience-size = 7\nforce = true\nfolds = 2\n")

    settings = parsed("--config", config, "--top", 20, "--no-force")

    assert (settings.top, settings.audience_size, settings.force) == (20, 7, False)


def test_a_files_paths_start_from_its_folder_and_a_flags_from_here(tmp_path):
    config = tmp_path / "shop.toml"
    config.write_text('interactions = "log.csv"\nout = "results"\n')

    settings = parsed("--config", config, "--items", "items.csv").anchored()

    assert settings.interactions == str(tmp_path / "log.csv")
    assert settings.out == tmp_path / "results"
    assert settings.items == str(Path.cwd() / "items.csv")


def test_lists_repeat_and_tables_take_keys():
    settings = parsed("--attributes", "a b", "--attributes", "c,d", "--kinds.Unit_Price", "number")

    assert settings.attributes == ["a b", "c,d"]
    assert settings.kinds == {"Unit_Price": "number"}


def test_the_sample_has_an_output_folder_of_its_own():
    assert parsed().anchored().out.name == "firstlight-sample"
    assert parsed("--movielens", "100k").anchored().out.name == "firstlight-out"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("topp = 5", "no setting 'topp'. Did you mean top?"),
        ("top = 0", "shop.toml: top is 0."),
        ("top = ", "shop.toml: Invalid value"),
        ("[ranking]\ntop = 5", "no setting 'ranking'"),
    ],
)
def test_a_bad_file_gives_one_message(tmp_path, capsys, content, message):
    (tmp_path / "shop.toml").write_text(content)

    assert exit_status(["run", "--config", str(tmp_path / "shop.toml")]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run --top 0", "--top is 0."),
        ("serve --movielens 100k", "Give one schedule"),
        ("serve --interval 60", "must name its inputs"),
        ("serve --movielens 100k --cron often", "schedule is not valid"),
    ],
)
def test_bad_flags_give_one_message(capsys, arguments, message):
    assert exit_status(arguments.split()) == 1
    assert message in capsys.readouterr().err


def test_a_deployment_refuses_paths_that_a_worker_would_lose():
    with pytest.raises(InputError, match="relative interactions"):
        Settings(interactions="log.csv", out="/results").require_deployable()
    Settings(interactions="log.csv", base_folder="/shop").require_deployable()


@pytest.mark.parametrize("model", COMMAND_SETTINGS.values())
def test_no_two_stages_declare_one_name(model):
    declared = [name for each in model.__mro__ for name in vars(each).get("__annotations__", ())]

    assert [name for name in model.model_fields if declared.count(name) > 1] == []


def test_help_imports_nothing_heavy():
    script = """
import sys
from firstlight.flows.cli import exit_status
for command in [], ["run"]:
    exit_status([*command, "--help"])
print({"prefect", "numpy", "duckdb", "pyarrow"} & set(sys.modules))
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)

    assert "--min-exposure" in output
    assert output.endswith("set()\n")
