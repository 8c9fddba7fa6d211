"""Read a log of order lines: what each line takes from its order, and which were undone."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.summary import Summary
from firstlight.tasks.ingest.coding import BLANK
from firstlight.tasks.ingest.log.lookalikes import FLAG_VALUES
from firstlight.tasks.ingest.ordering import Events
from firstlight.tasks.ingest.readers.scanning import NO_TIME, Scan
from firstlight.tasks.ingest.schema import roles

_UNDONE = r"cancel|refund|void|fail|declin|charged?.?back"
_NOT_UNDONE = r"partial|(^|_)(not?|non)_|(^|_)un|request"
_NO_VALUES = {"", "null", "none", "na", "n/a", "nan", "nat", r"\n", "-"}


def status_roles(columns: dict[str, str]) -> list[str]:
    return [role for role in columns if role.startswith("status")]


def read_orders(scan: Scan, columns: dict[str, str]) -> None:
    """Replace the statuses by `is_undone`, and fill in what only an order's first line says."""
    statuses = status_roles(columns)
    # A library's loans are returned too, and are none the worse for it.
    are_sales = "order" in columns or "amount" in columns
    undone = {role: _undone(scan.spellings[role], columns[role], are_sales) for role in statuses}
    for chunk in scan.chunks if statuses else ():
        chunk["is_undone"] = np.any([undone[role][chunk[role]] for role in statuses], axis=0)
    if "order" in scan.spellings:
        _continue_orders(scan, [role for role in statuses if _is_of_order(columns[role])])
    for chunk in scan.chunks:
        for role in ("order", *statuses):
            chunk.pop(role, None)


def void_undone(
    scan: Scan, columns: dict[str, str], label: str, summary: Summary, *, is_sure: bool
) -> None:
    """Give the undone lines a count of 0, so that they are seen but not liked. A minus stays."""
    masks = [chunk.pop("is_undone") for chunk in scan.chunks]
    n_undone = sum(map(np.count_nonzero, masks))
    if not is_sure and n_undone > max(scan.n_events / 2, 10):
        names = [columns[role] for role in status_roles(columns)]
        raise InputError(
            f"{label}: by {roles.listed(names)}, {n_undone:,} of {scan.n_events:,} rows were "
            f"cancelled or refunded. If that is so, pass --status-column {names[0]!r}. If it means "
            "something else, pass --status-column none.",
            tries=[{"status_column": name} for name in [roles.NO_COLUMN, *names]],
        )
    note = "rows were cancelled or refunded, and count as seen but not liked."
    summary.count("cancelled_rows", n_undone, note)
    for chunk, is_undone in zip(scan.chunks, masks, strict=True) if n_undone else ():
        counts = chunk.get("count", np.float32(1))
        is_void = is_undone & (counts >= 0)
        chunk["count"] = np.where(is_void, np.float32(0), counts)
        if "amount" in chunk:
            chunk["amount"][is_void] = 0


def _is_of_order(status: str) -> bool:
    return bool(re.fullmatch(r"(?!.*(line|item)).*stat(us|e)", roles.words(status)))


def _undone(spellings: pa.Array, name: str, are_sales: bool) -> np.ndarray:
    """Judge each spelling: a word in a status, or a date or a yes under `cancelled_at`."""
    pattern = re.compile(_UNDONE + "|return" * are_sales)
    cells = [(cell or "").strip().lower() for cell in spellings.to_pylist()]
    is_mark = pattern.search(roles.words(name)) and not roles.words(name).endswith("status")

    def is_undone(cell: str) -> bool:
        if is_mark and FLAG_VALUES.get(cell, bool(re.search("[1-9]", cell))):
            return True
        return bool(pattern.search(cell) and not re.search(_NOT_UNDONE, roles.words(cell)))

    return np.array(list(map(is_undone, cells)))


def _undo_originals(scan: Scan, is_order: np.ndarray) -> None:
    """A refund may be a row of its own, which repeats the order and the item that it undoes."""
    keys = [chunk["order"].astype(np.int64) << 32 | chunk["item"] + 1 for chunk in scan.chunks]
    # A negative count takes its own share away.
    marks = [c["is_undone"] & is_order[c["order"]] & (c.get("count", 1) > 0) for c in scan.chunks]
    undone = np.concatenate([key[mark] for key, mark in zip(keys, marks, strict=True)])
    for key, chunk in zip(keys, scan.chunks, strict=True):
        chunk["is_undone"] |= np.isin(key, undone)


def _continue_orders(scan: Scan, statuses: list[str]) -> None:
    """Some exports write the customer, the time and the status on one line of each order."""
    n_orders = len(scan.spellings["order"])

    def highest(values: list[np.ndarray], initial: int) -> np.ndarray:
        by_order = np.full(n_orders, initial, values[0].dtype)
        for chunk, each in zip(scan.chunks, values, strict=True):
            np.maximum.at(by_order, chunk["order"], each)
        return by_order

    def of_each(role: str) -> list[np.ndarray]:
        return [chunk[role] for chunk in scan.chunks]

    users = highest(of_each("user"), BLANK)
    has_other = [(c["user"] != BLANK) & (c["user"] != users[c["order"]]) for c in scan.chunks]
    # A number that several customers share is no order's id.
    is_order = _is_filled(scan.spellings["order"]) & ~highest(has_other, False)
    times = highest(of_each("time"), NO_TIME) if "time" in scan.chunks[0] else None
    is_undone = highest(of_each("is_undone"), False) if "is_undone" in scan.chunks[0] else None
    # Where nearly every order has a status, a line without one continues another.
    filled = {role: _is_filled(scan.spellings[role]) for role in statuses}
    usual = [
        role
        for role in statuses
        if highest([filled[role][codes] for codes in of_each(role)], False)[is_order].sum()
        >= 0.9 * is_order.sum()
    ]

    def fill(chunk: Events) -> None:
        order = chunk["order"]
        lacks_user = (chunk["user"] == BLANK) & is_order[order]
        chunk["user"][lacks_user] = users[order[lacks_user]]
        if times is not None:
            lacks_time = (chunk["time"] == NO_TIME) & is_order[order]
            chunk["time"][lacks_time] = times[order[lacks_time]]
        if is_undone is not None:
            continues = np.any(
                [lacks_user, *(~filled[role][chunk[role]] for role in usual)], axis=0
            )
            chunk["is_undone"] |= continues & is_order[order] & is_undone[order]

    for chunk in scan.chunks:
        fill(chunk)
    if is_undone is not None:
        _undo_originals(scan, is_order)


def _is_filled(spellings: pa.Array) -> np.ndarray:
    cells = pc.utf8_lower(pc.utf8_trim_whitespace(spellings.fill_null("")))
    is_blank = pc.is_in(cells, pa.array(sorted(_NO_VALUES), spellings.type))
    return np.asarray(~is_blank.to_numpy(zero_copy_only=False))
