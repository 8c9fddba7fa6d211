"""Decide who and what may be put together at this moment."""

import time
from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.resources import database
from firstlight.tasks.ranking.never_show import banned_outright
from firstlight.tasks.ranking.records import Eligibility
from firstlight.tasks.ranking.settings import CandidateSettings

# Each condition's flag, and what its table is called in SQL and in a message.
_CONDITIONS = {
    "item_id": ("--eligible", "items", "the catalogue"),
    "user_id": ("--eligible-users", "users", "the --users table"),
}


@dataclass(frozen=True)
class Verdicts:
    """Whatever may change with the clock alone, and so is never cached. All are booleans.

    Attributes:
        is_eligible_item, is_released: (n_items,).
        is_eligible_user: (n_users,).
    """

    is_eligible_item: np.ndarray
    is_released: np.ndarray
    is_eligible_user: np.ndarray


def judge_now(
    items: pa.Table,
    added_times: np.ndarray,
    user_ids: pa.ChunkedArray,
    users: pa.Table | None,
    settings: CandidateSettings,
    scratch: Path,
) -> Verdicts:
    """Evaluate the conditions, and compare the dates added with the wall clock.

    Args:
        items, users: `item_id` or `user_id`, and the columns that a condition may name. A user
            who is missing from `users` meets no condition.
    """
    is_eligible_item, is_eligible_user = np.ones(len(items), bool), np.ones(len(user_ids), bool)
    if settings.eligible:
        kept = ids_meeting(items, "item_id", settings.eligible, scratch)
        is_eligible_item = _is_in(items["item_id"], kept)
    if settings.eligible_users:
        if users is None:
            raise InputError(
                "--eligible-users is a condition on a table of users. Name that with --users."
            )
        kept = ids_meeting(users, "user_id", settings.eligible_users, scratch)
        is_eligible_user = _is_in(user_ids, kept)
    return Verdicts(is_eligible_item, ~(added_times > time.time()), is_eligible_user)


def find_eligibility(
    item_ids: pa.ChunkedArray, is_wanted: np.ndarray, verdicts: Verdicts, bans: pa.Table
) -> Eligibility:
    """Narrow the wanted items, which are the new ones or all, to the candidates."""
    is_banned = banned_outright(bans, "item_id", item_ids)
    candidates = np.flatnonzero(is_wanted & verdicts.is_eligible_item & ~is_banned)
    hidden_rows = np.flatnonzero(is_banned | ~verdicts.is_released)
    return Eligibility(
        candidates, verdicts.is_released[candidates], verdicts.is_eligible_user, bans, hidden_rows
    )


def ids_meeting(table: pa.Table, id_column: str, condition: str, scratch: Path) -> pa.ChunkedArray:
    """Return the ids of the rows for which a SQL condition is true. Null counts as false."""
    flag, name, label = _CONDITIONS[id_column]
    with database(scratch) as connection:
        connection.from_arrow(table).create(name)
        # The condition may come from a deployment's form, so it gets this table and no files.
        connection.execute("set enable_external_access = false")
        try:
            kept = connection.table(name).filter(duckdb.SQLExpression(condition))
            return kept.select(id_column).to_arrow_table()[0]
        except duckdb.Error as error:
            raise InputError(
                f"{flag} {condition!r}: {str(error).splitlines()[0]}\n"
                f"Write one SQL condition, with text in single quotes, on {label}'s "
                f"columns: {', '.join(table.column_names)}."
            ) from None


def _is_in(ids: pa.ChunkedArray, kept: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(pc.is_in(ids, kept).to_numpy())
