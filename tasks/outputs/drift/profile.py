"""A small record of what a run read, which it publishes for the next run to compare with."""

import re
import zlib
from collections import Counter
from contextlib import suppress
from pathlib import Path
from string import ascii_letters

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from firstlight.sql import read_sql
from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Catalogue, Interactions
from firstlight.tasks.core.summary import read_summary
from firstlight.tasks.outputs.publish.runs import Run
from firstlight.tasks.outputs.tables import DATABASE

PROFILE = "guard/profile.json"
BLANK = "-"

_SAMPLED_ITEMS = 48
_SAMPLED_PAIRS = _SAMPLED_IDS = 1000
# Prices and stock change from night to night, so other kinds are only watched for going blank.
_STEADY_KINDS = ("category", "list", "text")


class Pair(BaseModel, frozen=True):
    user_id: str
    item_id: str
    is_like: bool
    time: int | None


class Profile(BaseModel, frozen=True):
    """What a run read.

    Attributes:
        kinds: The columns that models could use.
        known_ids, new_ids: A sample of the items.
        marks: For each of those columns, a letter for each of those items' values.
        pairs: A sample of the interactions with known items.
        id_forms: For the users and the items, the share of each common form of id.
        log_end: The log's last time in epoch seconds.
    """

    counts: dict[str, int | float]
    kinds: dict[str, str] = {}
    known_ids: list[str] = []
    new_ids: list[str] = []
    marks: dict[str, str] = {}
    pairs: list[Pair] = []
    id_forms: dict[str, dict[str, float]] = {}
    log_end: int | None = None


def profile_inputs(split: Path, chosen: Path) -> Profile:
    catalogue = store.load(Catalogue, split / "catalogue")
    history, summary = store.load(Interactions, split / "history"), read_summary(split)
    counts = summary["counts"] | read_summary(chosen)["counts"]
    counts |= {
        "dated_items": int(np.isfinite(catalogue.added_times).sum()),
        "has_ratings": int(history.ratings is not None),
        "has_times": int(history.last_times is not None),
    }
    item_ids, known_rows = catalogue.items["item_id"], catalogue.rows_of_known()
    user_ids = user_ids_of(split)
    # Rows lie in the order of their ids' hashes, so the first ones are a fair sample.
    samples = known_rows[:_SAMPLED_ITEMS], np.flatnonzero(catalogue.is_new)[:_SAMPLED_ITEMS]
    return Profile(
        counts=counts,
        kinds=summary["kinds"],
        known_ids=item_ids.take(samples[0]).to_pylist(),
        new_ids=item_ids.take(samples[1]).to_pylist(),
        marks=marks_of(split, summary["kinds"], np.concatenate(samples)),
        pairs=_sampled_pairs(history, user_ids, item_ids.take(known_rows)),
        id_forms={"user": _id_forms(user_ids), "item": _id_forms(item_ids)},
        log_end=catalogue.now,
    )


def profile_of(run: Run) -> Profile:
    """Read a run's profile. Where it has none, its manifest and its database tell a part."""
    if run.intact(PROFILE):
        return Profile.model_validate_json((run.folder / PROFILE).read_bytes())
    counts, kinds = dict(run.manifest.counts), {}
    # An analyst may hold the file's lock, and that must not stop a run.
    with suppress(duckdb.Error), duckdb.connect(run.folder / DATABASE, read_only=True) as database:
        [(counts["bans"], kinds)] = database.sql(read_sql("export/last_run")).fetchall()
    return Profile(counts=counts, kinds=kinds or {})


def marks_of(split: Path, kinds: dict[str, str], rows: np.ndarray) -> dict[str, str]:
    """Return, for each of these columns that the catalogue has, a letter for each row's value."""
    with pq.ParquetFile(split / "catalogue.parquet") as file:
        table = file.read([name for name in file.schema_arrow.names if name in kinds])
    return {
        name: "".join(_mark(value, kinds[name]) for value in column.take(rows).to_pylist())
        for name, column in zip(table.column_names, table.columns, strict=True)
    }


def user_ids_of(split: Path) -> pa.ChunkedArray:
    with pq.ParquetFile(split / "users.parquet") as file:
        return file.read(["user_id"])["user_id"]


def _mark(value: object, kind: str) -> str:
    if value is None or value == []:
        return BLANK
    telling = value if kind in _STEADY_KINDS else isinstance(value, str)
    return ascii_letters[zlib.crc32(str(telling).encode()) % len(ascii_letters)]


def _id_forms(ids: pa.ChunkedArray) -> dict[str, float]:
    """Tell ids apart by their punctuation, and by whether they hold letters.

    >>> _id_forms(pa.chunked_array([["17", "204", "ID-17", "a9-f"]]))
    {'digits': 0.5, 'text with -': 0.5}
    """
    sample = ids[:_SAMPLED_IDS].to_pylist()

    def form(text: str) -> str:
        marks = "".join(sorted(set(re.findall(r"[\W_]", text))))
        kind = "text" if any(map(str.isalpha, text)) else "digits"
        return f"{kind} with {marks}" if marks else kind

    return {name: count / len(sample) for name, count in Counter(map(form, sample)).most_common(8)}


def _sampled_pairs(
    history: Interactions, user_ids: pa.ChunkedArray, known_ids: pa.ChunkedArray
) -> list[Pair]:
    n_pairs = len(history.item_rows)
    entries = np.linspace(0, n_pairs - 1, min(n_pairs, _SAMPLED_PAIRS)).astype(np.int64)
    columns = {
        "user_id": user_ids.take(np.searchsorted(history.indptr, entries, "right") - 1),
        "item_id": known_ids.take(history.item_rows[entries]),
        "is_like": history.is_like[entries],
        "time": pa.nulls(len(entries))
        if history.last_times is None
        else history.last_times[entries],
    }
    return [Pair(**row) for row in pa.table(columns).to_pylist()]
