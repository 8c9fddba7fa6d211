import csv
import json
import subprocess
import sys

import pytest

from firstlight.flows.cli import exit_status
from tests.shop import FORMULA_TITLE, HTML_TITLE, publish, rows


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return publish(tmp_path_factory.mktemp("shop")).parents[1]


@pytest.fixture
def ask(out, capsys):
    def run(*arguments, status=0):
        assert exit_status([*arguments, "--out", str(out)]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


def test_csv_defuses_formulas_and_leaves_numbers_alone(ask):
    sql = """select title as "=name", -score as score, '\t@x' as padded from user_list('u5')"""

    assert list(csv.reader(ask("query", sql, "--format", "csv").splitlines())) == [
        ["'=name", "score", "padded"],
        [f"'{FORMULA_TITLE}", "-5.0", "'\t@x"],
        [HTML_TITLE, "-1.0", "'\t@x"],
    ]


def test_json_keeps_text_and_types(ask):
    sql = "select title, 0.3::float a, 1.5 b, 'nan'::double c, [rank] d from user_list('u5')"

    assert json.loads(ask("query", sql, "--format", "json")) == [
        {"title": FORMULA_TITLE, "a": 0.3, "b": 1.5, "c": None, "d": [1]},
        {"title": HTML_TITLE, "a": 0.3, "b": 1.5, "c": None, "d": [2]},
    ]
    assert json.loads(ask("query", "from never_show", "--format", "json")) == []


def test_a_table_says_when_it_is_cut_and_csv_is_whole(ask):
    assert "first 200 rows" in ask("query", "from range(5000)")
    assert "first" not in ask("query", "from range(200)")
    assert len(ask("query", "from range(5000)", "--format", "csv").splitlines()) == 5001


def test_text_cannot_style_the_terminal(ask):
    printed = ask("query", "select '[red]a[/red]' || chr(27) || '[2J' as title")

    assert "[red]a[/red] [2J" in printed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("query", "from nowhere"), "'from contents'"),
        (("query", "drop table rules"), "read-only"),
        (("query", ""), "empty"),
        (("query", "select 1 as a, 2 as a", "--format", "json"), "Two columns are called 'a'"),
        (("show", "item", "ghost"), "The nearest ids are 'new-h'"),
        (("show", "group", "x"), "no group 'x'"),
    ],
)
def test_a_mistake_gets_one_helpful_message(ask, arguments, message):
    assert message in ask(*arguments, status=1)


def test_show_user_item_and_group(ask, out):
    [(group,)] = rows(out / "latest", "select group_id from item_groups where item_id = 'c1'")

    user, item = ask("show", "user", "u5"), ask("show", "item", "gone")

    assert user.startswith("User u5: 2 interactions, 1 likes")
    assert user.index(FORMULA_TITLE) < user.index(HTML_TITLE)
    assert "New, in 0 lists (not eligible)" in item
    assert "Audience: none" in item
    assert "Crypt" in item
    assert "genre: comedy" in ask("show", "group", str(group))


def test_an_unknown_user_is_shown_the_nearest_ids_and_the_default_list(ask):
    shown = ask("show", "user", "U1'; --")

    assert "The nearest ids are 'u1'" in shown
    assert FORMULA_TITLE in shown.partition("Default list")[2]


def test_neither_command_imports_prefect_or_the_numeric_libraries(out):
    script = (
        "import sys; from firstlight.flows.cli import exit_status as run; out = sys.argv[1:]\n"
        "assert run(['show', 'item', 'h1', *out]) == run(['query', 'from rules', *out]) == 0\n"
        "sys.exit(', '.join({'prefect', 'pandas', 'numba', 'scipy'} & set(sys.modules)) or 0)"
    )

    done = subprocess.run([sys.executable, "-c", script, "--out", out], capture_output=True)

    assert (done.returncode, done.stderr) == (0, b"")


def test_json_gives_a_blob_in_hexadecimal(ask):
    printed = ask("query", r"select '\xFF\x00'::blob as bytes", "--format", "json")

    assert json.loads(printed) == [{"bytes": "ff00"}]
