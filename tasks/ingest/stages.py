"""The stages that read the inputs and separate known items from new ones."""

from functools import partial
from pathlib import Path

import pyarrow.parquet as pq

from firstlight.tasks.cache.stage import stage
from firstlight.tasks.core import store
from firstlight.tasks.core.summary import Summary, read_summary
from firstlight.tasks.ingest.catalogue import read_rows
from firstlight.tasks.ingest.events import read_log
from firstlight.tasks.ingest.holdout import hide_items
from firstlight.tasks.ingest.log.columns import is_log_header, open_nested
from firstlight.tasks.ingest.log.products import products_source, write_products
from firstlight.tasks.ingest.matching import LogIds
from firstlight.tasks.ingest.readers.locating import locate_inputs
from firstlight.tasks.ingest.readers.sources import Inputs, Source
from firstlight.tasks.ingest.readers.tables import open_table, reading_database, write_rejects
from firstlight.tasks.ingest.records import Items, Log
from firstlight.tasks.ingest.schema.roles import NO_COLUMN
from firstlight.tasks.ingest.schema.table import TableSchema
from firstlight.tasks.ingest.separation import separate, summarise, survey_items
from firstlight.tasks.ingest.settings import (
    CatalogueSettings,
    HoldOutSettings,
    IngestSettings,
    LogSettings,
    SeparationSettings,
    UserSettings,
)
from firstlight.tasks.ingest.users import describe_users


def read_inputs(settings: IngestSettings, workspace: Path) -> tuple[Path, Path]:
    """Return the folders of the log and of the catalogue."""
    return ingest_inputs(locate_inputs(settings, workspace), settings)


def ingest_inputs(inputs: Inputs, settings: IngestSettings) -> tuple[Path, Path]:
    log = ingest_interactions(inputs.interactions, settings)
    log_item = read_summary(log)["roles"]["item"]
    log_ids = log / "items.parquet"
    items = inputs.items
    if not items and not inputs.attributes:
        items = products_source(extract_products(inputs.interactions, log, settings))
    return log, ingest_catalogue(items, inputs.attributes, log_item, log_ids, settings)


def read_users(source: Source, log: Path, settings: IngestSettings) -> Path:
    """Return the folder of the `Users`."""
    return ingest_users(source, read_summary(log)["roles"]["user"], log / "users.parquet", settings)


@stage
def ingest_interactions(out: Path, source: Source, settings: LogSettings) -> None:
    """Read the log as sorted events with integer ids."""
    summary = Summary()
    is_header = partial(is_log_header, settings=settings)
    with reading_database(out) as db, open_table(db, source, is_header, settings, out) as table:
        log = read_log(table, settings, summary)
    store.save(log, out)
    write_rejects(table.rejects, out)
    summary.write(out)


@stage
def extract_products(out: Path, source: Source, log: Path, settings: LogSettings) -> None:
    """Make a catalogue of the log's own product columns."""
    is_header = partial(is_log_header, settings=settings)
    with reading_database(out) as db, open_table(db, source, is_header, settings, out) as table:
        open_nested(table, settings)
        write_products(table, read_summary(log)["roles"], store.load(Log, log), out)


@stage
def ingest_catalogue(
    out: Path,
    items: Source | None,
    attributes: tuple[Source, ...],
    log_item: str,
    log_ids: Path,
    settings: CatalogueSettings,
) -> None:
    """Read the catalogue and its long tables as one row for each item."""
    log = LogIds("item", log_item, pq.read_table(log_ids)["item_id"].combine_chunks())
    summary = Summary()
    store.save(read_rows(items, attributes, log, settings, summary, out), out)
    summary.write(out)


@stage
def ingest_users(
    out: Path, source: Source, log_user: str, log_ids: Path, settings: UserSettings
) -> None:
    """Read the table of users, and give its columns their kinds."""
    log = LogIds("user", log_user, pq.read_table(log_ids)["user_id"].combine_chunks())
    shared = {
        name: getattr(settings, name)
        for name in CatalogueSettings.model_fields.keys() & UserSettings.model_fields.keys()
    }
    reading = CatalogueSettings(
        **shared, id_column=settings.users_id_column, parent_column=NO_COLUMN
    )
    summary = Summary()
    saved = read_rows(source, (), log, reading, summary, out)
    store.save(describe_users(saved, log.ids, settings, summary), out)
    summary.write(out)


@stage
def separate_items(
    out: Path,
    log: Path,
    items: Path,
    settings: SeparationSettings,
    known_before: Path | None = None,
    schema: Path | None = None,
) -> None:
    """Find the new items, give the columns their kinds, and merge repeated events.

    Args:
        known_before: A Parquet file of the `item_id` that earlier runs knew. Having few or no
            interactions does not make those new again.
        schema: A saved `TableSchema` to read the cells by, in place of an inferred one.
    """
    events = store.load(Log, log)
    earlier = pq.read_table(known_before)["item_id"].combine_chunks() if known_before else None
    saved = store.load(TableSchema, schema) if schema else None
    survey = survey_items(events, store.load(Items, items), settings, earlier, saved)
    split = separate(events, survey, settings)
    store.save(split, out)
    pq.write_table(survey.table.for_sql, out / "catalogue.parquet")
    summarise(events, survey, split, settings).write(out)


@stage
def hold_out(out: Path, log: Path, items: Path, settings: HoldOutSettings, fold: int) -> None:
    """Write inputs in which some known items are new, and what users really did with those."""
    events, catalogue = store.load(Log, log), store.load(Items, items)
    survey = survey_items(events, catalogue, settings)
    hidden = hide_items(events, catalogue, survey, settings, fold)
    store.save(hidden, out)
    counts = {"hidden_interactions": hidden.truth.num_rows}
    Summary(counts, details={"hidden_by": hidden.hidden_by}).write(out)
