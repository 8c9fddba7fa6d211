"""Fold a row's type of event and its click into its count, and work out its amount of money."""

import numpy as np
import pyarrow as pa

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.summary import Summary
from firstlight.tasks.ingest.log.lookalikes import FLAG_VALUES
from firstlight.tasks.ingest.log.weights import sign_of_money, weigh_events
from firstlight.tasks.ingest.readers.scanning import Scan
from firstlight.tasks.ingest.readers.tables import Table
from firstlight.tasks.ingest.schema import roles
from firstlight.tasks.ingest.schema.spellings import Column, as_numbers
from firstlight.tasks.ingest.settings import LogSettings

_ONE = np.float32(1)


def total_amounts(
    scan: Scan, table: Table, column: str, settings: LogSettings, summary: Summary
) -> None:
    """Make each amount its line's total. The lists do not use amounts, so a bad one is only NaN."""
    if "amount" in scan.spellings:
        table.db.register("amounts", pa.table({"cell": scan.spellings["amount"]}))
        place = f"{table.source.label}, column {column!r}"
        cells = Column(table.db, "amounts", "cell", "VARCHAR", place, table.parts[0].separator)
        reading = as_numbers(cells, settings)
        if doubt := reading.doubt or (not reading.is_plausible and f"{place} mixes currencies."):
            if settings.amount_column:
                raise reading.doubt or InputError(str(doubt))
            summary.notes.append(f"Amounts are not used. {doubt}")
        numbers = f"coalesce(try_cast({'null' if doubt else reading.sql} as float), 'nan')"
        by_code = table.db.sql(f"select {numbers} from amounts").to_arrow_table()[0].to_numpy()
        for chunk in scan.chunks:
            chunk["amount"] = by_code[chunk["amount"]]

    is_unit_price = roles.UNIT_PRICE.fitting([column]) or "unit" in roles.words(column)
    for chunk in scan.chunks:
        amounts, counts = chunk["amount"], chunk.get("count", _ONE)
        totals = amounts * counts if is_unit_price else amounts
        # A return may have its minus on the count, on the amount, or on both.
        chunk["amount"] = np.where(counts < 0, -np.abs(totals), totals)
    n_missing = sum(np.count_nonzero(np.isnan(chunk["amount"])) for chunk in scan.chunks)
    summary.count("rows_without_amount", n_missing, f"rows have no number in {column!r}.")


def weigh_by_event(scan: Scan, settings: LogSettings, place: str, summary: Summary) -> None:
    names = [(name or "").strip() or "blank" for name in scan.spellings["event"].to_pylist()]
    types = sorted({names[code] for code in np.flatnonzero(scan.tally("event"))})
    weights = weigh_events(types, settings.event_weights, place)
    summary.details["event_weights"] = weights
    described = ", ".join(f"{name} {weight:g}" for name, weight in weights.items())
    summary.notes.append(f"Event weights: {described}.")
    by_code = np.array([weights.get(name, 0) for name in names], np.float32)
    signs = np.array([sign_of_money(name, weights) for name in names], np.float32)
    n_weightless = scan.keep(lambda chunk: by_code[chunk["event"]] != 0)
    summary.count("weightless_events", n_weightless, "events of weight 0 were left out.")
    for chunk in scan.chunks:
        codes = chunk.pop("event")
        chunk["count"] = _signed_product(by_code[codes], chunk.get("count", _ONE))
        if "amount" in chunk:
            totals = _signed_product(signs[codes], chunk["amount"])
            chunk["amount"] = np.where(signs[codes] == 0, np.float32(0), totals)


def weigh_by_click(scan: Scan, place: str, summary: Summary) -> None:
    """A row without its click was shown, but is no like."""
    cells = [(cell or "").strip().lower() for cell in scan.spellings["click"].to_pylist()]
    by_code = np.array([FLAG_VALUES.get(cell, 0) for cell in cells], np.float32)
    tally = scan.tally("click")
    is_stray = np.array([bool(cell) and cell not in FLAG_VALUES for cell in cells])
    if tally[is_stray].sum() > 0.1 * tally.sum():
        raise InputError(
            f"{place}: {cells[np.argmax(tally * is_stray)][:60]!r} is neither 0 nor 1, true nor "
            "false. Choose another --click-column, or pass a count to --count-column."
        )
    note = "rows have no click, and count as seen but not liked."
    summary.count("unclicked_rows", tally[by_code == 0].sum(), note)
    for chunk in scan.chunks:
        chunk["count"] = by_code[chunk.pop("click")] * chunk.get("count", _ONE)


def _signed_product(weights: np.ndarray, values: np.ndarray | np.float32) -> np.ndarray:
    """Multiply, but keep negative a refund whose count already has its minus."""
    products = weights * values
    return np.asarray(
        np.where(weights < 0, -np.abs(products), products)
        if weights.min(initial=0) < 0
        else products
    )
