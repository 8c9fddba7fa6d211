"""Translate the business rules into candidates, blocked pairs and cap keys."""

from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from firstlight.sql import identifier
from firstlight.tasks.core.dataset import Catalogue, Interactions
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.resources import database


def meets_condition(catalogue: Path, condition: str, scratch: Path) -> np.ndarray:
    """Return, by catalogue row, whether a SQL condition is true. Null counts as false."""
    with database(scratch) as connection:
        connection.execute("create table items as from read_parquet(?)", [str(catalogue)])
        # The condition may come from a deployment's form, so it gets the catalogue and no files.
        connection.execute("set enable_external_access = false")
        items = connection.table("items")
        try:
            kept = items.filter(duckdb.SQLExpression(condition)).select("item_id").to_arrow_table()
        except duckdb.Error as error:
            raise InputError(
                f"--eligible {condition!r}: {str(error).splitlines()[0]}\n"
                "Write one SQL condition, with text in single quotes, on the catalogue's "
                f"columns: {', '.join(items.columns)}."
            ) from None
        item_ids = items.select("item_id").to_arrow_table()[0]
        return np.asarray(pc.is_in(item_ids, kept[0]).to_numpy())


def cap_values(catalogue: Path, column: str, scratch: Path) -> pa.ChunkedArray:
    """Return the column that a cap counts by, as text, by catalogue row."""
    with database(scratch) as connection:
        items = connection.execute("describe from read_parquet(?)", [str(catalogue)]).fetchall()
        usable = [name for name, kind, *_ in items if not kind.endswith("]")]
        if column.lower() not in map(str.lower, usable):
            raise InputError(
                f"--cap-by {column!r} is not a catalogue column with one value for each item. "
                f"Use group, or one of: {', '.join(usable)}."
            )
        query = f"select {identifier(column)}::varchar from read_parquet(?)"
        return connection.sql(query, params=[str(catalogue)]).to_arrow_table()[0]


def cap_keys(values: pa.ChunkedArray) -> np.ndarray:
    """Give equal values one key below len(values), and each missing value a key of its own."""
    first_equal = pc.index_in(values, value_set=values, skip_nulls=True)
    return np.asarray(pc.coalesce(first_equal, np.arange(len(values), dtype=np.int32)).to_numpy())


def seen_pairs(history: Interactions, catalogue: Catalogue, candidates: np.ndarray) -> sp.csr_array:
    """Return (n_users, n_candidates), non-zero where the user has any interaction with the item."""
    seen = _pattern(catalogue.early)[:, candidates]
    known_rows = catalogue.known_rows[candidates]
    positions = np.flatnonzero(known_rows >= 0).astype(np.int32)
    if len(positions):
        known = _pattern(history)[:, known_rows[positions]]
        seen += sp.csr_array((known.data, positions[known.indices], known.indptr), seen.shape)
    return seen


def listed_pairs(pairs: pa.Table, user_ids: pa.Array, item_ids: pa.Array) -> sp.csr_array:
    """Return (len(user_ids), len(item_ids)), non-zero for the pairs whose ids are both there."""
    rows = pa.table(
        [pc.index_in(pairs["user_id"], user_ids), pc.index_in(pairs["item_id"], item_ids)],
        ["user", "item"],
    ).drop_null()
    coordinates = (rows["user"].to_numpy(), rows["item"].to_numpy())
    return sp.csr_array((np.ones(len(rows), bool), coordinates), (len(user_ids), len(item_ids)))


def _pattern(interactions: Interactions) -> sp.csr_array:
    return interactions.matrix(np.ones(len(interactions.item_rows), np.float32)).astype(bool)
