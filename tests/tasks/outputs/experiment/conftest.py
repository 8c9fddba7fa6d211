import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from firstlight.sql import read_sql
from firstlight.tasks.core.dataset import NewRule
from firstlight.tasks.ingest.records import Log
from firstlight.tasks.outputs.experiment.record import update_record
from firstlight.tasks.outputs.experiment.settings import ExperimentSettings

DAY = 86_400


class Record:
    """The experiment's record and its view, with no pipeline around them."""

    def __init__(self):
        self.db = duckdb.connect(config={"threads": 1})
        self.db.execute(read_sql("experiment/tables"))

    def night(self, events, new_items, users=None, by="date_added", **chosen):
        """Run on a frame, or rows, of user, item, day and amount."""
        events = pd.DataFrame(events, columns=["user", "item", "day", "amount"])
        (user_rows, user_ids), (codes, item_ids) = map(pd.factorize, (events.user, events.item))
        order = np.lexsort((events.day, codes, user_rows))
        log = Log(
            users=pa.table({"user_id": pa.array(user_ids).cast(pa.string())}),
            items=pa.table({"item_id": pa.array(item_ids).cast(pa.string())}),
            indptr=np.concatenate([[0], np.cumsum(np.bincount(user_rows))]),
            item_codes=codes[order],
            times=(events.day.to_numpy() * DAY).astype(np.int64)[order],
            amounts=events.amount.to_numpy(np.float32)[order],
        )
        users = log.users["user_id"] if users is None else users
        new = pa.array(new_items).cast(pa.string())
        settings = ExperimentSettings(**{"control_share": 0.5, "lift_days": 2, **chosen})
        update_record(self.db, log, users, new, NewRule(by), settings)

    def totals(self):
        return self.db.sql(f"from ({read_sql('experiment/totals')}) order by all").df()

    def lift(self, totals=None):
        """Read the view over these totals. Any experiment among them has the first's settings."""
        totals = self.totals() if totals is None else totals
        experiments = self.db.sql("select * exclude (seed) from experiments").df()
        numbers = totals.experiment.unique()
        experiments = experiments.set_index("experiment").reindex(numbers, method="nearest")
        with duckdb.connect(config={"threads": 1}) as db:
            db.execute(f"create schema internal; {read_sql('export/experiment')}")
            db.register("numbered", experiments.reset_index(names="experiment"))
            db.execute("insert into internal.experiments by name from numbered")
            db.append("experiment_users", totals, by_name=True)
            return db.execute(f"{read_sql('views/lift')} from lift").df()


@pytest.fixture
def record():
    return Record()


@pytest.fixture(scope="session")
def new_record():
    return Record
