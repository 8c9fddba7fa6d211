"""Find the rating scale from the bulk of the known items' ratings."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.tasks.core.dataset import RatingScale
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.summary import Summary
from firstlight.tasks.ingest.records import Log
from firstlight.tasks.ingest.settings import RatingSettings

_TOPS = (1, 2, 5, 10, 100)
# The scale holds nine ratings in ten. Up to one in a hundred may lie off it without a question.
_BULK_SHARE, _STRAY_SHARE = 0.9, 0.01
_JUST_ABOVE_ZERO = 1e-6


def fit_scale(log: Log, is_known: np.ndarray, settings: RatingSettings) -> RatingScale | None:
    """Return the scale, or None for a log without ratings.

    Args:
        is_known: Booleans by the log's items. Other items' ratings count only if these have none.
    """
    if log.ratings is None:
        return None
    values, counts = _tally(
        log.ratings if is_known.all() else log.ratings[is_known[log.item_codes]]
    )
    if not len(values):
        values, counts = _tally(log.ratings)
    if not len(values):
        return None

    top = settings.top_rating or _top_of_bulk(np.abs(values), counts)
    unrated = _mark_of_unrated(values, counts, top, settings)
    is_rated = values != unrated
    is_signed = counts[is_rated & (values < 0) & (values >= -top)].sum() > _strays_allowed(counts)
    is_on_scale = is_rated & (values >= -top * is_signed) & (values <= top)
    if settings.top_rating is None:
        _require_few_strays(values, np.where(is_rated & ~is_on_scale, counts, 0), counts, top)

    middle = _JUST_ABOVE_ZERO if is_signed else 3.0 if top == 5 else top / 2
    like_from = middle if settings.like_from is None else settings.like_from
    return RatingScale(float(values[is_on_scale].min(initial=top)), top, like_from, unrated)


def describe_scale(log: Log, scale: RatingScale, summary: Summary) -> None:
    assert log.ratings is not None
    summary.notes.append(
        f"A like is a rating above 0, from {-scale.highest:g} to {scale.highest:g}."
        if scale.like_from == _JUST_ABOVE_ZERO
        else f"A like is a rating of {scale.like_from:g} or more, of {scale.highest:g}."
    )
    if scale.unrated is not None:
        summary.count(
            "unrated_rows",
            np.count_nonzero(log.ratings == scale.unrated),
            f"ratings of {scale.unrated:g} are read as no rating, and count as likes "
            "(--zero-rating lowest makes them bad ratings).",
        )
    outliers = log.ratings[scale.excludes(log.ratings)]
    summary.count(
        "outlying_ratings",
        len(outliers),
        f"ratings are off that scale, such as {outliers.max(initial=-np.inf):g}, and were set "
        "aside. Their items count as seen, but not liked.",
    )


def _tally(ratings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct ratings and how often each was given. Hashing beats a sort here."""
    values, counts = (each.to_numpy() for each in pc.value_counts(pa.array(ratings)).flatten())
    return values[~np.isnan(values)], counts[~np.isnan(values)]


def _strays_allowed(counts: np.ndarray) -> float:
    total = int(counts.sum())
    return min(max(1, _STRAY_SHARE * total), total // 10)


def _top_of_bulk(sizes: np.ndarray, counts: np.ndarray) -> float:
    # Zeros may stand for no rating, and then say nothing about the top.
    sizes, counts = sizes[sizes > 0], counts[sizes > 0]
    for top in _TOPS:
        # Harsh raters of five stars give mostly ones and twos, so a lower top must hold nearly all.
        allowed = _strays_allowed(counts) if top < 5 else (1 - _BULK_SHARE) * counts.sum()
        if counts[sizes > top].sum() <= allowed + 1e-9:
            return float(top)
    raise InputError(
        f"The log's ratings reach {sizes.max():g}, above any usual scale. If they are counts, name "
        "their column with --count-column. If they are ratings, give the scale with --top-rating."
    )


def _mark_of_unrated(
    values: np.ndarray, counts: np.ndarray, top: float, settings: RatingSettings
) -> float | None:
    """Return the number that stands for "used, but not rated", if there is one.

    Real zeros are about as rare as the ratings just above them. A mark far outnumbers those.
    """
    if settings.zero_rating:
        return 0.0 if settings.zero_rating == "unrated" else None
    if top < 5 or np.count_nonzero(values > 0) < 2:
        return None
    is_common = counts > _strays_allowed(counts)
    if values[is_common & (values < 0)].tolist() == [-1]:
        return -1.0
    if counts[values < 0].sum() > _strays_allowed(counts):
        return None
    low_count = counts[(values > 0) & (values <= 0.3 * top)].sum()
    return (
        0.0 if counts[values == 0].sum() > max(2 * low_count, 1, _strays_allowed(counts)) else None
    )


def _require_few_strays(
    values: np.ndarray, stray_counts: np.ndarray, counts: np.ndarray, top: float
) -> None:
    """Stop where the ratings fit two scales."""
    is_high = values > 10
    if top == 100 and is_high.sum() == 1 and np.count_nonzero(values > 0) > 3:
        # One high value among small ones is a code, such as 99 for "no answer", however common.
        stray_counts, top = np.where(is_high, counts, 0), _top_of_bulk(values * ~is_high, counts)
    elif stray_counts.sum() <= _strays_allowed(counts):
        return
    raise InputError(
        f"The log's ratings mostly lie on a scale up to {top:g}, but {stray_counts.sum():,} of "
        f"{counts.sum():,} do not, such as {values[stray_counts.argmax()]:g}. Fix those rows, or "
        "give the top of the scale with --top-rating, which sets higher ones aside.",
        tries=[{"top_rating": top}],
    )
