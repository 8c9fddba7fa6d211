"""Keep the events of pairs that recur, so that the log can be seen as it stood at any time."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from firstlight.tasks.core.dataset import Events, Interactions
from firstlight.tasks.ingest.merging import merge_events, opens_pair
from firstlight.tasks.ingest.records import Log


def with_repeats(history: Interactions, log: Log, rows: np.ndarray) -> Interactions:
    """Attach the repeats to what `merge_events` made of the same log and rows."""
    if log.times is None or np.array_equal(history.first_times, history.last_times):  # type: ignore[arg-type]
        return history
    starts = np.flatnonzero(opens_pair(log.item_codes, log.indptr))
    sizes = np.diff(starts, append=len(log.times))
    recurs = log.times[starts] < log.times[starts + sizes - 1]
    kept = np.flatnonzero(np.repeat(recurs & (rows[log.item_codes[starts]] >= 0), sizes))
    repeats = Events(
        np.searchsorted(kept, log.indptr),
        rows[log.item_codes[kept]],
        log.times[kept],
        *_taken(kept, log.ratings, log.counts),
    )
    return replace(history, repeats=repeats)


def interactions_before(history: Interactions, time: int) -> Interactions:
    """Return what merging would have made of the events before `time`."""
    assert history.first_times is not None
    is_earlier, repeats = history.first_times < time, history.repeats
    if repeats is None:
        return history.where(is_earlier)
    kept = np.flatnonzero(repeats.times < time)
    events = Log(
        pa.table({"key": history.user_keys}),
        pa.table({"item_id": pa.nulls(history.n_items)}),
        np.searchsorted(kept, repeats.indptr),
        repeats.item_rows[kept],
        *_taken(kept, repeats.ratings, repeats.counts),
        times=repeats.times[kept],
    )
    recurring = merge_events(events, np.arange(history.n_items), history.n_items, history.scale)
    return history.where(is_earlier & (history.first_times == history.last_times)).joined(recurring)


def _taken(
    kept: np.ndarray, ratings: np.ndarray | None, counts: np.ndarray | None
) -> tuple[np.ndarray | None, np.ndarray | None]:
    return None if ratings is None else ratings[kept], None if counts is None else counts[kept]
