"""Refuse, or set aside, the rows of items or users that cannot be used."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.sql import read_sql
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.limits import MAX_CELL_BYTES, MAX_ID_BYTES
from firstlight.tasks.ingest.readers.tables import Table
from firstlight.tasks.ingest.schema.cells import Columns, as_text, is_filled, is_text


def rows_with_ids(
    table: Table, ids: pa.Array, columns: Columns, noun: str, is_extra: np.ndarray | bool
) -> np.ndarray:
    """Set the rows without a usable id aside, or stop. Return the others.

    Args:
        is_extra: The rows that rightly have no id.
    """
    has_id = is_filled(ids)
    is_last = np.arange(len(ids)) == np.flatnonzero(has_id).max(initial=-1)
    is_long = pc.binary_length(ids).fill_null(0).to_numpy() > MAX_ID_BYTES
    rows = np.flatnonzero((~has_id & np.logical_not(is_extra)) | is_last | is_long)
    shown = (as_text(cells.take(rows)) for cells in columns.values())
    # Arrow drops a row whose parts are all null, so an empty part leads.
    text = pc.binary_join_element_wise("", *shown, ", ", null_handling="skip")
    suspects = {
        "position": rows,
        "id": ids.take(rows),
        "is_last": is_last[rows],
        "text": pc.utf8_slice_codeunits(text, 2),
    }
    table.db.register("suspects", pa.table(suspects))
    table.reject(read_sql("ingest/bad_ids", noun=noun, max_id_bytes=str(MAX_ID_BYTES)))
    has_id[table.db.sql("select position from offenders").fetchnumpy()["position"]] = False
    return np.flatnonzero(has_id)


def check_cell_lengths(cells: pa.Table, label: str, noun: str) -> None:
    for name, column in zip(cells.column_names, cells.columns, strict=True):
        if is_text(column) and column.nbytes > MAX_CELL_BYTES:
            too_long = cells[0].filter(pc.greater(pc.binary_length(column), MAX_CELL_BYTES))
            if len(too_long):
                raise InputError(
                    f"{label}, {noun} {too_long[0].as_py()!r}: the cell in {name!r} is over the "
                    f"limit of {MAX_CELL_BYTES:,} bytes. Shorten it, or export without the column."
                )
