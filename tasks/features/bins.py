"""Encode numbers by rank, so that their unit and their outliers do not matter."""

import datetime as dt

import numpy as np

# Near numbers share many bins and far ones few. Few of the edges coincide.
BIN_COUNTS = (2, 3, 5, 8, 13, 21, 34)
N_BINS = sum(BIN_COUNTS)
MARK_COUNT = 1024


def marks_of(numbers: np.ndarray) -> np.ndarray:
    """Return MARK_COUNT evenly spaced order statistics, all NaN if every number is missing."""
    present = np.sort(numbers[np.isfinite(numbers)])
    if not len(present):
        return np.full(MARK_COUNT, np.nan)
    places = (np.arange(MARK_COUNT) + 0.5) * len(present) / MARK_COUNT
    return np.asarray(present[places.astype(int)])


def quantiles(numbers: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Return each number's mid-rank in [0, 1), or NaN. The ends take in all that lies beyond."""
    inside = np.clip(numbers, marks[0], marks[-1])
    ranks = np.searchsorted(marks, inside, "left") + np.searchsorted(marks, inside, "right")
    return np.where(np.isnan(inside), np.nan, ranks / (2 * MARK_COUNT))


def bins_of(quantile: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (rows, bins): each number's bin at every width, numbered below N_BINS."""
    rows = np.flatnonzero(~np.isnan(quantile))
    counts = np.array(BIN_COUNTS)
    bins = (quantile[rows, None] * counts).astype(np.int64) + np.cumsum(counts) - counts
    return np.repeat(rows, len(counts)), bins.ravel()


def bin_names(marks: np.ndarray, *, as_dates: bool) -> list[str]:
    """Name each bin by the range of known numbers in it."""
    rows, bins = bins_of(quantiles(marks, marks))
    names = []
    for position in range(N_BINS):
        inside = marks[rows[bins == position]]
        ends = [_spell(end, as_dates) for end in (*inside[:1], *inside[-1:])]
        names.append(" to ".join(dict.fromkeys(ends)))
    return names


def _spell(number: float, as_date: bool) -> str:
    if as_date:
        return (dt.date(1970, 1, 1) + dt.timedelta(days=int(number))).isoformat()
    return f"{number:.0f}" if abs(number) >= 1000 else f"{number:.4g}"
