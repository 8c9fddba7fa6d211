from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from firstlight.flows.settings import COMMAND_SETTINGS, Settings
from firstlight.tasks.core.addresses import is_address, with_password, without_password

PASSWORDS = st.text("a1:@/?#&=; ", min_size=1).map(lambda text: f"PW{text}PW")
# Each address, and what is left of it.
FORMS = {
    "postgresql://ana:{}@db:5/shop?sslmode=allow": "postgresql://ana@db:5/shop?sslmode=allow",
    "postgresql://ana@corp:{}@db/shop": "postgresql://ana@corp@db/shop",
    "postgresql://corp/an?a:{}@db/shop": "postgresql://corp/an?a@db/shop",
    "postgresql://db:5432/shop?user=a@b&password={}": "postgresql://db:5432/shop?user=a@b",
    "postgres://db/shop?sslpassword={}&user=ana": "postgres://db/shop?user=ana",
    "postgres://db/shop?password={}&schema=site": "postgres://db/shop?schema=site",
    "postgresql+psycopg://:{}@db": "postgresql+psycopg://@db",
    "ana:{}@db:5432/shop": "ana@db:5432/shop",
    "host=db password={} user=ana": "host=db user=ana",
    "password = '{}' host=db": "host=db",
    "Server=db;Uid=ana;Pwd={};Database=shop": "Server=db;Uid=ana;Database=shop",
    "jdbc:postgresql://db/shop?user=ana&password={}": "jdbc:postgresql://db/shop?user=ana",
    "jdbc:mysql://ana:{}@db/shop": "jdbc:mysql://ana@db/shop",
    "jdbc:sqlserver://db;password={};user=ana": "jdbc:sqlserver://db;user=ana",
    "jdbc:oracle:thin:ana/{}@db:1521/shop": "jdbc:oracle:thin:ana@db:1521/shop",
    "s3://KEY:{}@bucket/orders/*.parquet": "s3://KEY@bucket/orders/*.parquet",
}


@given(PASSWORDS)
def test_every_form_of_address_loses_just_its_password(password):
    assert {form: without_password(form.format(password)) for form in FORMS} == FORMS


@given(PASSWORDS)
def test_the_driver_gets_the_password_escaped(password):
    full = urlsplit(with_password(without_password(f"postgresql://a@b:{password}@db/shop")))

    assert (unquote(full.username), unquote(full.password)) == ("a@b", password)
    assert (full.hostname, full.path) == ("db", "/shop")


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://ana@[::1]:5432/shop",
        "postgresql://db:5432/shop?user=ana@corp",
        "s3://bucket/hour=12:00/ana@corp.csv",
        "tcp://scheduler:8786",
    ],
)
def test_an_address_with_no_password_stays(address):
    assert without_password(address) == address


@pytest.mark.parametrize(
    "path", ["host=web1/part.parquet", "/exports/12:00@shop.csv", "a@b.csv", "user=1 copy.csv"]
)
def test_a_path_is_no_address(path):
    assert not is_address(path)


@pytest.mark.parametrize("model", COMMAND_SETTINGS.values())
@pytest.mark.parametrize(
    "text",
    [
        "postgresql://ana:hush@db/shop",
        "host=db password=hush",
        "select * from dblink('host=db password=hush', 'table log')",
    ],
)
def test_no_setting_records_a_password(model, text):
    for name in model.model_fields:
        for value in text, [text], {text: 1}:
            try:
                recorded = model(**{name: value}).model_dump_json()
            except ValidationError as refusal:
                recorded = str(refusal) if not isinstance(value, dict) else ""
            assert "hush" not in recorded, name


def test_a_query_runs_with_the_password_that_it_quotes():
    query = "select * from dblink('host=db password=''a b''', 'table t') where password = 'x'"
    public = Settings(items_query=query).items_query

    assert public == "select * from dblink('host=db', 'table t') where password = 'x'"
    assert with_password(public) == query


def test_a_tilde_is_the_home_folder(monkeypatch):
    monkeypatch.setenv("HOME", "/home/ana")
    settings = Settings(interactions="~/log.csv", attributes=[Path("~/tags")], out="~/out")
    settings = settings.anchored()

    assert (settings.interactions, settings.attributes) == ("/home/ana/log.csv", ["/home/ana/tags"])
    assert settings.out == Path("/home/ana/out").resolve()


def test_the_output_folder_cannot_be_an_address():
    with pytest.raises(ValidationError, match="path on this machine"):
        Settings(out="s3://bucket/results")
