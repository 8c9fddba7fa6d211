"""Read the log of interactions into sorted arrays of integers."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.ordering import Events, keep_events, sort_events
from firstlight.tasks.ingest.readers.scanning import NO_TIME, Scan, scan_log
from firstlight.tasks.ingest.readers.tables import Table
from firstlight.tasks.ingest.records import Log
from firstlight.tasks.ingest.schema import roles
from firstlight.tasks.ingest.settings import LogSettings
from firstlight.tasks.ingest.summaries import Summary
from firstlight.tasks.ingest.weights import weigh_events

_ROLES = (roles.USER, roles.ITEM, roles.RATING, roles.COUNT, roles.TIME, roles.EVENT)
_NULL_WORDS = ["NULL", "null", "None", "NA", "N/A", "NaN", "nan", r"\N"]


def is_log_header(cells: Sequence[str], settings: LogSettings) -> bool:
    return all(
        roles.same_named(chosen, cells) if chosen else role.fitting(cells)
        for role, chosen in ((roles.USER, settings.user_column), (roles.ITEM, settings.item_column))
    )


def read_log(table: Table, settings: LogSettings, summary: Summary) -> Log:
    label = table.source.label
    columns = _find_roles(table, settings)
    summary.details["roles"] = columns
    summary.notes.append(
        f"{label}: " + ", ".join(f"the {role} is {name!r}" for role, name in columns.items()) + "."
    )
    if unused := [name for name in table.columns if name not in columns.values()]:
        summary.notes.append(f"{label}: not used: {roles.listed(unused, 8)}.")
    scan = scan_log(table, columns, settings)
    users, items = scan.users, scan.items
    summary.notes += table.notes
    summary.count("rows", table.n_rows)
    summary.count("rejected_rows", len(table.rejects))
    n_empty = table.n_rows - len(table.rejects) - scan.n_events
    summary.count("empty_rows", n_empty, f"empty rows of {label} were skipped.")
    if "event" in columns:
        _weigh(scan, settings, f"{label}, column {columns['event']!r}", summary)
    if not scan.n_events:
        raise InputError(f"{label} has no rows that can be used. Export it again.")

    for word in users["id"].filter(pc.is_in(users["id"], pa.array(_NULL_WORDS))).to_pylist():
        summary.notes.append(f"{label}: the user id {word!r} is read as one user. Is it a gap?")

    events = sort_events(scan.chunks, users.num_rows)
    ratings = _ratings(events, summary)
    counts = events.get("count")
    indptr = np.searchsorted(events["user"], np.arange(users.num_rows + 1, dtype=np.int32))
    has_events = np.diff(indptr) > 0
    return Log(
        users=users.rename_columns(["user_id", "key"]).filter(has_events),
        items=items.select(["id"]).rename_columns(["item_id"]),
        indptr=np.unique(indptr),
        item_codes=events["item"],
        ratings=ratings,
        counts=counts if ratings is None else None,
        times=_times(events, summary),
    )


def _find_roles(table: Table, settings: LogSettings) -> dict[str, str]:
    chosen = {role: getattr(settings, f"{role.name}_column") for role in _ROLES}
    found: dict[str, str] = {}
    # The user's choices go first, so that no other role claims their columns by name.
    for role in sorted(_ROLES, key=lambda role: chosen[role] is None):
        free = [column for column in table.columns if column not in found.values()]
        flag = f"--{role.name}-column"
        if column := roles.find_role(role, free, chosen[role], flag, table.source.label):
            found[role.name] = column
    if settings.event_weights and "event" not in found:
        raise InputError(
            f"{table.source.label}: --event-weights needs a column of event types. "
            "Name it with --event-column."
        )
    return {role.name: found[role.name] for role in _ROLES if role.name in found}


def _weigh(scan: Scan, settings: LogSettings, place: str, summary: Summary) -> None:
    """Fold each event's type into its count."""
    names = [(name or "").strip() or "blank" for name in scan.event_types]
    chunks = scan.chunks
    used = sum(np.bincount(chunk["event"], minlength=len(names)) for chunk in chunks)
    types = sorted({names[code] for code in np.flatnonzero(used)})
    weights = weigh_events(types, settings.event_weights, place)
    summary.details["event_weights"] = weights
    summary.notes.append(
        "Event weights: "
        + ", ".join(f"{name} {weight:g}" for name, weight in weights.items())
        + "."
    )
    by_code = np.array([weights.get(name, 0) for name in names], np.float32)
    size = scan.n_events
    for position, chunk in enumerate(chunks):
        weight = by_code[chunk.pop("event")]
        chunk["count"] = weight * chunk.get("count", np.float32(1))
        chunks[position] = keep_events(chunk, weight != 0)
    summary.count("weightless_events", size - scan.n_events, "events of weight 0 were left out.")


def _ratings(events: Events, summary: Summary) -> np.ndarray | None:
    if "rating" not in events:
        return None
    n_missing = int(np.isnan(events["rating"]).sum())
    summary.count("rows_without_rating", n_missing, "rows have no rating, and count as likes.")
    return events["rating"] if n_missing < len(events["rating"]) else None


def _times(events: Events, summary: Summary) -> np.ndarray | None:
    if "time" not in events:
        return None
    times = events["time"]
    is_missing = times == NO_TIME
    earliest = times.min(where=~is_missing, initial=times.max())
    if earliest == times.max():
        summary.notes.append("The log's times are all equal or empty, so they are not used.")
        return None
    note = "rows have no time, and count as the earliest."
    summary.count("rows_without_time", int(is_missing.sum()), note)
    times[is_missing] = earliest
    summary.details["time_range"] = [
        str(np.datetime64(int(each), "s")) for each in (earliest, times.max())
    ]
    summary.notes.append("The log runs from {} to {} UTC.".format(*summary.details["time_range"]))
    return times
