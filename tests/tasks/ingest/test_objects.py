import sqlite3
import sys
from contextlib import closing
from uuid import uuid4

import pandas as pd
import pytest
from s3fs import S3FileSystem

from firstlight.tasks.core.errors import InputError, TransientError
from tests.servers import BUCKET, PASSWORD, free_ports
from tests.shop import ITEMS, RATINGS, log_of, rows

HEADER = b"user_id,item_id\n"


@pytest.fixture
def prefix():
    return f"s3://{BUCKET}/{uuid4().hex}"


def test_a_store_whose_package_is_missing_names_it(read_log, monkeypatch):
    monkeypatch.setitem(sys.modules, "gcsfs", None)
    with pytest.raises(InputError, match=r"gs:// needs a package .*gcsfs"):
        read_log("gs://shop/log.csv")


def test_any_file_system_of_fsspec_is_read(read_log, tmp_path):
    (tmp_path / "log [1].csv").write_bytes(HEADER + b"u,a\n")
    assert read_log(f"file://{tmp_path}/log [1].csv").events == [("u", "a")]


@pytest.mark.slow
def test_the_cache_follows_an_object_s_content(read_log, s3, prefix):
    s3.pipe_file(f"{prefix}/log.csv", HEADER + b"u,a\n")
    first = read_log(f"{prefix}/log.csv")
    assert first.events == [("u", "a")]

    s3.pipe_file(f"{prefix}/log.csv", HEADER + b"u,a\n")
    assert read_log(f"{prefix}/log.csv").folder == first.folder
    s3.pipe_file(f"{prefix}/log.csv", HEADER + b"u,b\n")
    assert read_log(f"{prefix}/log.csv").events == [("u", "b")]


@pytest.mark.slow
def test_folders_and_globs_hold_their_parts_and_no_others(read_log, s3, prefix):
    for user, item in ("u", "a"), ("v", "b"):
        part = pd.DataFrame({"item_id": [item]}).to_parquet()
        s3.pipe_file(f"{prefix}/log/user_id={user}/part.parquet", part)
    s3.pipe({f"{prefix}/log/_SUCCESS": b"done", f"{prefix}/log-old/part.parquet": b"not ours"})

    for location in "log", "log/", "log/*/*.parquet", "log/**":
        assert sorted(read_log(f"{prefix}/{location}").events) == [("u", "a"), ("v", "b")]

    s3.pipe_file(f"{prefix}/log/user_id=w/part.parquet", part)
    s3.rm_file(f"{prefix}/log/user_id=v/part.parquet")
    assert sorted(read_log(f"{prefix}/log").events) == [("u", "a"), ("w", "b")]


@pytest.mark.slow
def test_every_table_of_a_run_can_lie_in_a_bucket(run_pipeline, s3, prefix):
    tables = {
        "interactions": log_of(RATINGS).to_csv(index=False),
        "items": ITEMS.to_csv(index=False),
        "attributes": "item_id,mood\nh1,dark\nh2,dark\nnew-h,dark\n",
        "users": "user_id,consent\nu1,true\nu2,false\n",
        "never_show": "user_id,item_id\nu1,new-h\n",
    }
    urls = {name: f"{prefix}/{name}.csv" for name in tables}
    s3.pipe({urls[name]: text.encode() for name, text in tables.items()})
    chosen = {"method": "random", "eligible_users": "consent", **urls}
    chosen["attributes"] = [urls["attributes"]]
    mailed = "select item_id, user_id from audiences where item_id like 'new-_'"

    folder = run_pipeline(**chosen)
    assert rows(folder, mailed) == [("new-c", "u1")]
    assert rows(folder, "select count(mood) from catalogue") == [(3,)]

    s3.pipe_file(urls["never_show"], b"user_id,item_id\nu1,new-c\n")
    assert rows(run_pipeline(**chosen, force=True), mailed) == [("new-h", "u1")]


@pytest.mark.slow
def test_a_database_file_in_a_bucket_is_queried(read_log, s3, prefix, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db:
        db.execute("create table log as select 'u' as user_id, 'a' as item_id")
    s3.put_file(tmp_path / "shop.db", f"{prefix}/shop.db")

    assert read_log(f"{prefix}/shop.db", interactions_table="log").events == [("u", "a")]


@pytest.mark.slow
def test_an_export_that_is_still_being_written_is_not_read(read_log, s3, prefix, monkeypatch):
    s3.pipe_file(f"{prefix}/1.csv", HEADER + b"u,a\n")

    async def get_while_exporting(self, *arguments, get=S3FileSystem._get, **options):
        await get(self, *arguments, **options)
        await self._pipe_file(f"{prefix}/2.csv", HEADER + b"v,a\n")

    monkeypatch.setattr(S3FileSystem, "_get", get_while_exporting)
    with pytest.raises(TransientError, match="changed while it was being read"):
        read_log(prefix)


@pytest.mark.slow
def test_faults_are_told_apart_without_the_secret(read_log, s3, prefix, monkeypatch):
    s3.pipe_file(f"{prefix}/log.csv", HEADER + b"u,a\n")
    closed = f"http://127.0.0.1:{free_ports(1)[0]}"
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    monkeypatch.setattr(S3FileSystem, "retries", 1)
    for location, changed, kind, message in [
        (f"{prefix}/typo.csv", {}, InputError, "no file is there"),
        (f"{prefix}/*.parquet", {}, InputError, "no file is there"),
        ("s3://no-such-bucket/log.csv", {}, InputError, "Check the address"),
        (f"{prefix}/log.csv", {"AWS_SECRET_ACCESS_KEY": f"{PASSWORD}!"}, InputError, "refused"),
        (f"{prefix}/log.csv", {"AWS_ENDPOINT_URL": closed}, TransientError, "not available"),
        (f"{closed}/log.csv?X-Amz-Signature={PASSWORD}", {}, InputError, "Check the address"),
    ]:
        with monkeypatch.context() as patch, pytest.raises(kind, match=message) as caught:
            for name, value in changed.items():
                patch.setenv(name, value)
            read_log(location)
        assert PASSWORD not in str(caught.value)
