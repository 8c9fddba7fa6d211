"""Keep a log's times within the span of its bulk, since its last time stands for today."""

import numpy as np

from firstlight.tasks.core.summary import Summary
from firstlight.tasks.ingest.readers.scanning import NO_TIME

_DAY = 86_400
# A share of the rows, and the silence in days that cuts so many off from the rest.
_LATE_RULES = ((0.001, 30), (0.1, 5 * 365))
# A log's first years may really be that thin, and a date too early does less harm.
_EARLY_RULES = _LATE_RULES[1:]
_FEWEST_ROWS = 10


def settle_times(times: np.ndarray, summary: Summary) -> np.ndarray | None:
    """Move missing and outlying times to the bulk's ends, in place. Their order stays."""
    is_missing = times == NO_TIME
    n_missing = int(np.count_nonzero(is_missing))
    given = times[~is_missing] if n_missing else times
    if not len(given) or (earliest := int(given.min())) == (latest := int(given.max())):
        summary.notes.append("The log's times are all equal or empty, so they are not used.")
        return None
    summary.count("rows_without_time", n_missing, "rows have no time, and count as the earliest.")

    first_day = earliest // _DAY
    by_day = np.zeros(latest // _DAY - first_day + 1, np.int64)
    for block in np.array_split(given, len(given) // 2**18 + 1):
        found = np.bincount(block // _DAY - first_day)
        by_day[: len(found)] += found
    days = np.flatnonzero(by_day)
    n_late = _cut_off(days, by_day[days], _LATE_RULES)
    n_early = _cut_off(-days[::-1], by_day[days[::-1]], _EARLY_RULES)
    if n_late or n_early:
        start, end = (first_day + days[[n_early, -1 - n_late]] + [0, 1]) * _DAY
        bulk = given[(given >= start) & (given < end)]
        summary.count(
            "outlying_times",
            len(given) - len(bulk),
            f"times lie far from the rest, such as {_written(latest if n_late else earliest)}. "
            "They were set aside, and their rows count as the log's first or last.",
        )
        earliest, latest = int(bulk.min()), int(bulk.max())
    if n_missing or n_late or n_early:
        np.clip(times, earliest, latest, out=times)
    summary.details["time_range"] = [_written(earliest), _written(latest)]
    summary.notes.append("The log runs from {} to {} UTC.".format(*summary.details["time_range"]))
    return times


def _cut_off(days: np.ndarray, counts: np.ndarray, rules: tuple[tuple[float, int], ...]) -> int:
    """Return how many of the last of these ascending days a long silence parts from the bulk."""
    total = int(counts.sum())
    if total < _FEWEST_ROWS:
        return 0
    gaps, rows_after = np.diff(days), total - np.cumsum(counts)[:-1]
    # A log of monthly or yearly totals is full of silences.
    is_inner = (rows_after > 0.1 * total) & (rows_after < 0.9 * total)
    usual_gap = gaps[is_inner].max(initial=0)
    is_cut = np.zeros(len(gaps), bool)
    for share, silence in rules:
        is_cut |= (rows_after <= max(share * total, 1)) & (gaps > max(silence, 3 * usual_gap))
    return len(gaps) - int(is_cut.argmax()) if is_cut.any() else 0


def _written(seconds: int) -> str:
    return str(np.datetime64(seconds, "s"))
