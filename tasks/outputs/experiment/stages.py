"""The stage that carries the experiment's record from one run to the next."""

from pathlib import Path

import pyarrow.parquet as pq

from firstlight.sql import read_sql, scan_parquet
from firstlight.tasks.cache.stage import stage
from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Catalogue
from firstlight.tasks.core.resources import database
from firstlight.tasks.core.summary import write_summary
from firstlight.tasks.ingest.records import Log
from firstlight.tasks.outputs.experiment.record import RECORD_TABLES, update_record
from firstlight.tasks.outputs.experiment.settings import ExperimentSettings

_NO_TIMES = (
    "The log has no times, so the lift of --control-share cannot be measured. "
    "Name a column of times with --time-column."
)


@stage
def record_experiment(
    out: Path,
    log: Path,
    split: Path,
    newcomers: Path | None,
    previous: Path | None,
    settings: ExperimentSettings,
) -> None:
    """Add this run's users and what they did to the experiment's record, and total each user."""
    events, catalogue = store.load(Log, log), store.load(Catalogue, split / "catalogue")
    with database(out) as db:
        db.execute(read_sql("experiment/tables"))
        for name in RECORD_TABLES if previous else ():
            db.execute(
                f"insert into {name} by name from {scan_parquet(f'{previous}/{name}.parquet')}"
            )
        if events.times is not None:
            listed = [folder / "users.parquet" for folder in (split, newcomers) if folder]
            user_ids = pq.read_table(listed, columns=["user_id"], partitioning=None)["user_id"]
            new_item_ids = catalogue.items["item_id"].filter(catalogue.is_new)
            update_record(db, events, user_ids, new_item_ids, catalogue.new_rule, settings)
        db.execute(f"create view totals as {read_sql('experiment/totals')}")
        for name in *RECORD_TABLES, "totals":
            db.sql(f"from {name} order by all").write_parquet(str(out / f"{name}.parquet"))
    write_summary(out, {}, [_NO_TIMES] if events.times is None and settings.control_share else [])
