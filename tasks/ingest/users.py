"""Read the table of users as a catalogue is read. The log's users are its known rows."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.tasks.core.dataset import Attributes
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.summary import Summary
from firstlight.tasks.ingest.records import Items
from firstlight.tasks.ingest.schema import roles
from firstlight.tasks.ingest.schema.inference import infer_schema
from firstlight.tasks.ingest.schema.names import is_named
from firstlight.tasks.ingest.schema.table import TableSchema
from firstlight.tasks.ingest.separation import describe_columns
from firstlight.tasks.ingest.settings import ColumnSettings, UserSettings

# These tell who someone is, not what they like, and must not end up in a saved model.
_PERSONAL = (
    r"((first|last|full|given|family|sur|user|customer|display|nick|billing|shipping)_?)?name"
    r"|(.*_)?(e_?mail|phone|telephone|mobile|password|token|iban|ssn|street|address_?\d?|notes?)"
    r"(_(address|number|hash|line_?\d))?"
)


@dataclass(frozen=True)
class Users:
    """The table of users, in the order of their seeded hashes. It need not match the log's.

    Attributes:
        table: `user_id`, and every column in the type that SQL should see.
        attributes: What models may use, with `user_id` in the place of `item_id`.
        log_rows: (n_rows,) int32 row among the log's users, -1 for a user who has no history.
    """

    table: pa.Table
    attributes: Attributes
    log_rows: np.ndarray
    schema: TableSchema


def describe_users(
    saved: Items, log_ids: pa.Array, settings: UserSettings, summary: Summary
) -> Users:
    log_rows = pc.index_in(saved.rows.ids, log_ids).fill_null(-1).to_numpy()
    known_rows = np.flatnonzero(log_rows >= 0)
    if not len(known_rows):
        raise InputError(
            f"The log and {saved.origin.label} have no user id in common. The log has "
            f"{roles.listed(log_ids[:3].to_pylist())}, and the table has "
            f"{roles.listed(saved.rows.ids[:3].to_pylist())}. Export the ids alike, or choose "
            "the columns with --user-column and --users-id-column."
        )
    columns = ColumnSettings(
        kinds=settings.user_kinds,
        date_order=settings.date_order,
        decimal_mark=settings.decimal_mark,
    )
    names = saved.rows.cells.column_names[1:]
    personal = {name: "it identifies a person" for name in names if is_named(name, _PERSONAL)}
    inferred = infer_schema(
        saved.rows.take(known_rows), saved.layout, saved.origin, columns, left_out=personal
    )
    table = inferred.schema.read_rows(saved.rows)

    described = Summary()
    describe_columns(table, described)
    summary.notes += [f"{saved.origin.label}: {note}" for note in described.notes] + inferred.notes
    summary.details["user_kinds"] = table.attributes.kinds
    summary.count(
        "users_without_history",
        len(log_rows) - len(known_rows),
        f"users of {saved.origin.label} are not in the log.",
    )
    summary.count(
        "users_without_row",
        len(log_ids) - len(known_rows),
        f"users of the log are not in {saved.origin.label}.",
    )
    return Users(table.for_sql, table.attributes, log_rows, inferred.schema)
