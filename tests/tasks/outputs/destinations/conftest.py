from functools import partial
from uuid import uuid4

import pytest
from fsspec.implementations.local import LocalFileSystem

from firstlight.tasks.core.addresses import without_password
from firstlight.tasks.outputs.destinations.delivery import deliver
from tests.places import Prefix, Schema, make_run
from tests.servers import BUCKET


@pytest.fixture
def folder(tmp_path):
    return Prefix(f"file://{tmp_path}/shared", LocalFileSystem(auto_mkdir=True))


@pytest.fixture
def bucket(s3):
    return Prefix(f"s3://{BUCKET}/{uuid4().hex}", s3)


@pytest.fixture
def schema(postgres):
    return Schema(postgres, f"s{uuid4().hex}")


@pytest.fixture
def run_of(tmp_path):
    return partial(make_run, tmp_path / "runs")


@pytest.fixture
def send(run_of):
    """Deliver the run of a number, and return what a reader should then find in each table."""

    def send(place, number, n_rows=None, **others):
        run = run_of(number, n_rows, **others)
        deliver(run, without_password(place.url), keep_runs=2)
        return [(run.manifest.run_id, number, n_rows or number)] * 2

    return send
