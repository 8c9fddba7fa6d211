"""Read rows that a model has never seen: catalogue rows, and users' histories."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pandas.api.types import is_scalar

from firstlight.tasks.core.dataset import rows_among
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.summary import Summary
from firstlight.tasks.features.encoder import encode
from firstlight.tasks.groups.catalogue import place_catalogue
from firstlight.tasks.ingest.catalogue import read_columns
from firstlight.tasks.ingest.events import read_log
from firstlight.tasks.ingest.log.columns import is_log_header
from firstlight.tasks.ingest.merging import merge_events
from firstlight.tasks.ingest.readers.frames import TableLike, as_arrow
from firstlight.tasks.ingest.readers.sources import Source
from firstlight.tasks.ingest.readers.tables import open_table, reading_database
from firstlight.tasks.ingest.schema.cells import as_ids
from firstlight.tasks.ingest.schema.roles import NO_COLUMN, USER, same_named
from firstlight.tasks.ingest.schema.table import TableSchema
from firstlight.tasks.ingest.settings import FileSettings, LogSettings
from firstlight.tasks.models.inputs import Candidates, Today
from firstlight.tasks.serving.messages import with_arguments
from firstlight.tasks.serving.pool import Users
from firstlight.tasks.serving.saved import ModelParts
from firstlight.tasks.similarity.nearest import neighbours_among_known

VISITOR = "visitor"


def as_id_list(ids: Any, argument: str) -> list[str]:
    """Read one id or several as a log's are, and drop repeats.

    >>> as_id_list([7, "u1 ", 7], "user_ids"), as_id_list("u1", "user_ids")
    (['7', 'u1'], ['u1'])
    """
    if hasattr(ids, "columns") or isinstance(ids, dict):
        raise InputError(
            f"{argument} takes ids, and this is a table. Pass catalogue rows as new_items, and a "
            "log as history."
        )
    is_one = isinstance(ids, str) or not isinstance(ids, Iterable)
    cells = ids.to_pylist() if hasattr(ids, "to_pylist") else [ids] if is_one else list(ids)
    read = (
        as_ids(as_arrow({argument: cells}, argument)[0].combine_chunks()) if cells else pa.nulls(0)
    )
    if read.null_count:
        raise InputError(f"{argument} holds an empty id. Leave it out.")
    return list(read.unique().to_pylist())


def read_catalogue_rows(
    source: Source, schema: TableSchema, settings: FileSettings, scratch: Path
) -> pa.Table:
    def is_header(cells: Sequence[str]) -> bool:
        return any(same_named(name, cells) for name in (schema.layout.id_column, schema.layout.key))

    with (
        reading_database(scratch) as db,
        open_table(db, source, is_header, settings, scratch) as table,
    ):
        return pa.table(read_columns(table))


def read_arrivals(
    rows: pa.Table, parts: ModelParts, today: Today, *, interrelated: bool
) -> tuple[Candidates, pa.Table]:
    """Describe catalogue rows as the model's own were. Also return their columns for the rules.

    A row whose id is in the catalogue is described by its given cells, and keeps its interactions.
    """
    if not rows.num_columns:
        rows = pa.schema({"item_id": pa.string()}).empty_table()
    typed, known = parts.schema.read(rows), today.known
    for note in typed.unread():
        warnings.warn(with_arguments(f"new_items: {note}"), stacklevel=4)
    features, _ = encode(parts.encoder, typed.attributes)
    catalogue_rows = rows_among(typed.items, today.catalogue.items)
    is_listed = catalogue_rows >= 0
    known_rows = np.where(is_listed, today.catalogue.known_rows[catalogue_rows], np.int32(-1))
    candidates = Candidates(
        items=typed.items,
        catalogue_rows=catalogue_rows,
        known_rows=known_rows,
        is_new=~is_listed | today.catalogue.is_new[catalogue_rows],
        added_times=typed.added_times,
        features=features,
        neighbours=neighbours_among_known(
            features, known_rows, known.features, known.neighbours, interrelated=interrelated
        ),
        placement=place_catalogue(
            known.groups, known.groups.classes.of_items(features), known_rows
        ),
    )
    return candidates, typed.for_sql


def read_histories(
    source: Source,
    today: Today,
    settings: LogSettings,
    log_columns: Mapping[str, str],
    scratch: Path,
) -> Users:
    """Read a log as the model's own was, which had `log_columns` for its roles.

    It may lack the ratings or the times. Items that the catalogue lacks are passed over.
    """
    fitted, is_header = today.interactions, partial(is_log_header, settings=settings)
    with (
        reading_database(scratch) as db,
        open_table(db, source, is_header, settings, scratch) as table,
    ):
        log = read_log(table, _as_fitted(settings, log_columns, table.columns), Summary())
    n_events = len(log.item_codes)
    if fitted.scale is None:
        log = replace(log, ratings=None)
    elif log.ratings is None:
        log = replace(log, ratings=np.full(n_events, np.nan, np.float32))
    if today.now is None or log.times is None:
        log = replace(log, times=None if today.now is None else np.full(n_events, today.now))
    rows = rows_among(log.items, today.catalogue.items)
    history = merge_events(log, rows, fitted.n_items, fitted.scale)
    return Users(log.users["user_id"], history, np.zeros(history.n_users, bool))


def as_log(history: TableLike, log_columns: Mapping[str, str]) -> pa.Table:
    """Take rows that name no user, or just a list of item ids, as one visit."""
    if isinstance(history, list) and all(map(is_scalar, history)):
        history = {log_columns["item"]: history}
    rows = as_arrow(history, "history")
    if same_named(log_columns["user"], rows.column_names) or USER.fitting(rows.column_names):
        return rows
    return rows.append_column(log_columns["user"], pa.repeat(VISITOR, rows.num_rows))


def _as_fitted(
    settings: LogSettings, log_columns: Mapping[str, str], columns: list[str]
) -> LogSettings:
    """Give each role its fitted column, since a few rows are too few to judge a column by."""
    # One visitor may well own every row, and is no crowd of guests for that.
    changes: dict[str, object] = {"guest_ids": [NO_COLUMN]}
    for name in (name for name in LogSettings.model_fields if name.endswith("_column")):
        fitted = log_columns.get(name.removesuffix("_column"))
        changes[name] = next(iter(same_named(fitted, columns)), None) if fitted else NO_COLUMN
    if changes["event_column"] is None:
        changes["event_weights"] = {}
    return settings.model_copy(update=changes)
