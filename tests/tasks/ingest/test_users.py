"""The table of users."""

import pyarrow as pa
import pytest

from firstlight.tasks.core import store
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.summary import read_summary
from firstlight.tasks.ingest.readers.locating import locate_users
from firstlight.tasks.ingest.settings import IngestSettings
from firstlight.tasks.ingest.stages import read_users
from firstlight.tasks.ingest.users import Users

USERS = (
    "id,Email,country,age,consent,job\n"
    "u1,ann@example.com,France,31,yes,4\n"
    "u2,bo@example.com,france,45,no,7\n"
    "u3,cy@example.com,France,n/a,yes,4\n"
    "u9,di@example.com,FRANCE,old,yes,2\n"
)


@pytest.fixture
def read(read_log, saved, tmp_path):
    log = read_log("customer,item\nu1,a\nu2,a\nu3,b\nu4,b\n").folder

    def read_(text, **chosen):
        settings = IngestSettings(users=saved(text, "users"), **chosen)
        folder = read_users(locate_users(settings, tmp_path), log, settings)
        return store.load(Users, folder), read_summary(folder)

    return read_


def test_users_are_typed_by_those_of_the_log_and_stay_anonymous_to_models(read):
    users, summary = read(USERS, user_kinds={"job": "category"})

    kinds = {"age": "number", "consent": "flag", "country": "category", "job": "category"}
    assert users.attributes.kinds == kinds
    rows = {row["user_id"]: row for row in users.attributes.table.to_pylist()}
    assert rows["u9"] == {
        "user_id": "u9",
        "age": None,
        "consent": True,
        "country": "France",
        "job": "2",
    }
    assert users.table.filter(users.log_rows < 0)["Email"].to_pylist() == ["di@example.com"]
    assert "example.com" not in str(users.schema.spellings.to_pylist())
    assert [summary["counts"][f"users_without_{each}"] for each in ("history", "row")] == [1, 1]
    later = users.schema.read(pa.table({"user_id": ["u0"], "Age": [20], "country": ["france"]}))
    assert later.attributes.table.select(["age", "country"]).to_pylist() == [
        {"age": 20, "country": "France"}
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user_id,age\n1,30\n2,40\n", r"no user id in common.*'u\d'.*'\d'.*--users-id-column"),
        ("user_id,locale,consent\nu1,en,yes\nu1,fr,no\n", "the user 'u1' has rows that differ"),
    ],
)
def test_a_table_that_cannot_be_joined_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
