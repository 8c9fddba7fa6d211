"""Intervals and tests over one value for each unit, such as a user. NaN marks a unit left out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    n: int


class TTest(NamedTuple):
    difference: float
    low: float
    high: float
    t: float
    p_value: float
    n: int


def estimate(values: np.ndarray) -> Estimate:
    """Return the mean with Student's interval, which is NaN for fewer than two units."""
    mean, error, n = _mean_and_error(values)
    margin = float(stdtrit(n - 1, (1 + CONFIDENCE) / 2)) * error
    return Estimate(mean, mean - margin, mean + margin, n)


def paired_t_test(first: np.ndarray, second: np.ndarray | float) -> TTest:
    """Test, two-sided, whether first - second has a mean of zero over the units that both have."""
    differences = first - second
    mean, error, n = _mean_and_error(differences)
    with np.errstate(divide="ignore", invalid="ignore"):
        t = 0.0 if mean == error == 0 else float(np.divide(mean, error))
    _, low, high, _ = estimate(differences)
    return TTest(mean, low, high, t, 2 * float(stdtr(n - 1, -abs(t))), n)


def ratio_terms(numerators: np.ndarray, denominators: np.ndarray) -> np.ndarray:
    """Spread a ratio of two sums over the units, leaving out those whose denominator is zero.

    The terms' mean is the ratio, and their spread gives its standard error (the delta method).
    """
    counted = denominators > 0
    terms = np.full(len(counted), np.nan)
    if counted.any():
        tops, bottoms = numerators[counted], denominators[counted]
        ratio = tops.sum() / bottoms.sum()
        terms[counted] = ratio + (tops - ratio * bottoms) / bottoms.mean()
    return terms


def pooled(repeats: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """Join several folds' values for the same units, so that a unit still counts as one."""
    return ratio_terms(np.nansum(repeats, axis=0), np.sum(~np.isnan(repeats), axis=0))


def _mean_and_error(values: np.ndarray) -> tuple[float, float, int]:
    kept = values[~np.isnan(values)].astype(np.float64)
    n = len(kept)
    error = float(kept.std(ddof=1) / np.sqrt(n)) if n > 1 else np.nan
    return float(kept.mean()) if n else np.nan, error, n
