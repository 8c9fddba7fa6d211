"""Read the log of interactions into sorted arrays of integers."""

from dataclasses import replace

import numpy as np

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.summary import Summary
from firstlight.tasks.ingest.coding import BLANK
from firstlight.tasks.ingest.log.columns import choose_columns, open_nested
from firstlight.tasks.ingest.log.orders import read_orders, status_roles, void_undone
from firstlight.tasks.ingest.log.strengths import total_amounts, weigh_by_click, weigh_by_event
from firstlight.tasks.ingest.log.times import settle_times
from firstlight.tasks.ingest.log.users import better_user_column, blank_guests, without_crowds
from firstlight.tasks.ingest.ordering import Events, sort_events
from firstlight.tasks.ingest.readers.nested import Unnested
from firstlight.tasks.ingest.readers.scanning import Scan, scan_log
from firstlight.tasks.ingest.readers.tables import Table
from firstlight.tasks.ingest.records import Log
from firstlight.tasks.ingest.schema import roles
from firstlight.tasks.ingest.settings import LogSettings


def read_log(table: Table, settings: LogSettings, summary: Summary) -> Log:
    open_nested(table, settings)
    label, columns = table.source.label, choose_columns(table, settings)
    found = Summary()
    log = _read(table, columns, settings, found)
    # Judged from the result, so that a sound log is read only once.
    n_guest_rows = found.counts["guest_rows"]
    if not settings.user_column and (
        other := better_user_column(table, columns, log, n_guest_rows)
    ):
        note = f"{label}: {columns['user']!r} is blank, or stands for one visit, so it is not used."
        columns["user"], found = other, Summary(notes=[note])
        log = _read(table, columns, settings, found)
    if log is None and found.counts["guest_rows"]:
        raise InputError(
            f"{label}: no row has a user in {columns['user']!r}. Export it again, or choose "
            "another column with --user-column."
        )
    if log is None:
        raise InputError(f"{label} has no rows that can be used. Export it again.")

    described = (
        f"and {name!r}" if "_" in role else f"the {role} is {name!r}"
        for role, name in columns.items()
    )
    summary.notes.append(f"{label}: {', '.join(described)}.")
    if unused := [name for name in table.columns if name not in columns.values()]:
        summary.notes.append(f"{label}: not used: {roles.listed(unused, 8)}.")
    summary.notes += found.notes
    summary.counts |= found.counts
    summary.details |= {"roles": columns, **found.details}
    return log


def _read(
    table: Table, columns: dict[str, str], settings: LogSettings, summary: Summary
) -> Log | None:
    """Return None if no row is left."""
    label = table.source.label
    scan = _scan_lines(table, columns, settings, summary)
    if "amount" in columns:
        total_amounts(scan, table, columns["amount"], settings, summary)
    if status_roles(columns):
        void_undone(scan, columns, label, summary, is_sure=bool(settings.status_column))
    if "event" in columns:
        weigh_by_event(scan, settings, f"{label}, column {columns['event']!r}", summary)
    if "click" in columns:
        weigh_by_click(scan, f"{label}, column {columns['click']!r}", summary)
    if not scan.n_events:
        return None

    events = sort_events(scan.chunks, scan.users.num_rows)
    ratings, counts, amounts = _ratings(events, summary), events.get("count"), events.get("amount")
    indptr = np.searchsorted(events["user"], np.arange(scan.users.num_rows + 1, dtype=np.int32))
    log = Log(
        users=scan.users.rename_columns(["user_id", "key"]).filter(np.diff(indptr) > 0),
        items=scan.items.select(["id"]).rename_columns(["item_id"]),
        indptr=np.unique(indptr),
        item_codes=events["item"],
        ratings=ratings,
        counts=counts if ratings is None or (counts is not None and counts.min() <= 0) else None,
        times=events.get("time"),
        amounts=None if amounts is None or np.isnan(amounts).all() else amounts,
    )
    log = log if settings.guest_ids else without_crowds(log, summary)
    return log if log.times is None else replace(log, times=settle_times(log.times, summary))


def _scan_lines(
    table: Table, columns: dict[str, str], settings: LogSettings, summary: Summary
) -> Scan:
    """Scan the rows, and keep those that have both a user and an item."""
    label = table.source.label
    # A session starts without an item, and an order has lines for postage or a tip.
    is_unnested = any(isinstance(part, Unnested) for part in table.parts)
    needs_item = not ({"event", "order"} & set(columns) or is_unnested)

    def scanned(wanted: dict[str, str]) -> tuple[Scan, list[str]]:
        scan = scan_log(table, wanted, settings, needs_item=needs_item)
        return scan, blank_guests(table.db, scan, settings)

    # Order ids are many, so they are read only where a line may have to take from its order.
    is_wanted = bool(status_roles(columns))
    scan, guest_ids = scanned({r: name for r, name in columns.items() if r != "order" or is_wanted})
    if (
        "order" in columns
        and not is_wanted
        and any(c["user"].min(initial=0) < 0 for c in scan.chunks)
    ):
        scan.chunks.clear()
        scan, guest_ids = scanned(columns)

    summary.notes += table.notes
    summary.count("rows", table.n_rows)
    summary.count("rejected_rows", len(table.rejects))
    n_empty = table.n_rows - len(table.rejects) - scan.n_events
    summary.count("empty_rows", n_empty, f"empty rows of {label} were skipped.")
    if not scan.chunks:
        raise InputError(f"{label} has no rows that can be used. Export it again.")
    read_orders(scan, columns)

    n_itemless = 0 if needs_item else scan.keep(lambda chunk: chunk["item"] != BLANK)
    if "event" not in columns and n_itemless > scan.n_events:
        raise InputError(
            f"{label}: {n_itemless:,} of {table.n_rows:,} rows have no item in "
            f"{columns['item']!r}. Export it again, or choose another column with --item-column."
        )
    summary.count("rows_without_item", n_itemless, "rows have no item, and were left out.")
    named = f", or have one such as {roles.listed(guest_ids, 3)}" if guest_ids else ""
    summary.count(
        "guest_rows",
        scan.keep(lambda chunk: chunk["user"] != BLANK),
        f"rows have no user{named}. They are guests' rows, and were left out.",
    )
    return scan


def _ratings(events: Events, summary: Summary) -> np.ndarray | None:
    if "rating" not in events:
        return None
    n_missing = int(np.isnan(events["rating"]).sum())
    summary.count("rows_without_rating", n_missing, "rows have no rating, and count as likes.")
    return events["rating"] if n_missing < len(events["rating"]) else None
