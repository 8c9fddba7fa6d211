from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from firstlight.tasks.core import store
from firstlight.tasks.core.summary import read_summary
from firstlight.tasks.ingest.readers.locating import locate_inputs
from firstlight.tasks.ingest.records import Log
from firstlight.tasks.ingest.separation import Split
from firstlight.tasks.ingest.settings import IngestSettings
from firstlight.tasks.ingest.stages import ingest_interactions, read_inputs, separate_items


@pytest.fixture
def saved(tmp_path):
    """Save text as CSV, or a dict of columns as Parquet. A path or an address stays as it is."""

    def save(content, stem):
        if isinstance(content, dict):
            pq.write_table(pa.table(content), tmp_path / f"{stem}.parquet")
            return tmp_path / f"{stem}.parquet"
        if isinstance(content, str) and "\n" in content:
            (tmp_path / f"{stem}.csv").write_bytes(content.encode())
            return tmp_path / f"{stem}.csv"
        return content

    return save


@pytest.fixture
def read_log(stages, saved, tmp_path):
    """Ingest a log alone. Each of its `events` is a user, an item and the roles that it has."""

    def read(content, **chosen):
        path = saved(content, "log")
        settings = IngestSettings(interactions=path, items=__file__, **chosen)
        folder = ingest_interactions(locate_inputs(settings, tmp_path).interactions, settings)
        log = store.load(Log, folder)
        columns = [
            np.repeat(log.users["user_id"].to_pylist(), np.diff(log.indptr)).tolist(),
            log.items["item_id"].take(log.item_codes).to_pylist(),
            *(each.tolist() for each in (log.ratings, log.counts, log.times) if each is not None),
        ]
        return SimpleNamespace(
            folder=folder,
            events=sorted(zip(*columns, strict=True)),
            rejects=pq.read_table(folder / "rejects.parquet").to_pylist(),
            **read_summary(folder),
        )

    return read


@pytest.fixture
def open_split():
    def open_(folder):
        split = store.load(Split, folder)
        ids = np.array(split.catalogue.items["item_id"].to_pylist())
        users = np.array(pq.read_table(folder / "users.parquet")["user_id"].to_pylist())

        def by_pair(interactions, item_ids, field):
            pairs = zip(
                users[interactions.user_rows()], item_ids[interactions.item_rows], strict=True
            )
            return dict(zip(pairs, getattr(interactions, field).tolist(), strict=True))

        known = ids[split.catalogue.rows_of_known()]
        return SimpleNamespace(
            folder=folder,
            split=split,
            known=set(known),
            new=set(ids[split.catalogue.is_new]),
            history=lambda field: by_pair(split.history, known, field),
            early=lambda field: by_pair(split.catalogue.early, ids, field),
            values=lambda name: dict(
                zip(ids, split.attributes.table[name].to_pylist(), strict=True)
            ),
            **read_summary(folder),
        )

    return open_


@pytest.fixture
def ingest(stages, saved, open_split, tmp_path):
    """Ingest and separate both inputs, and return the result in terms of ids."""

    def run(interactions=None, items=None, **chosen):
        paths = {"interactions": saved(interactions, "log"), "items": saved(items, "items")}
        settings = IngestSettings(**paths, **chosen)
        log, catalogue = read_inputs(settings, tmp_path)
        result = open_split(separate_items(log, catalogue, settings))
        result.inputs = (log, catalogue)
        return result

    return run
