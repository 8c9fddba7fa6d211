"""Hide known items for a backtest, as if nobody had touched them yet."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.tasks.core.dataset import RatingScale
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.merging import merge_events, opens_pair
from firstlight.tasks.ingest.records import Items, Log
from firstlight.tasks.ingest.scales import fit_scale
from firstlight.tasks.ingest.separation import Survey
from firstlight.tasks.ingest.settings import HoldOutSettings

# With fewer items first seen in the last share of the log, `auto` hides at random.
_ITEMS_TO_HIDE_BY_TIME = 10


@dataclass(frozen=True)
class Fold:
    """Inputs without the hidden items' interactions, and those interactions."""

    log: Log
    items: Items
    truth: pa.Table
    hidden_by: str


def hide_items(
    log: Log, items: Items, survey: Survey, settings: HoldOutSettings, fold: int
) -> Fold:
    rows = survey.novelty.catalogue_rows
    is_known = np.append(survey.novelty.is_known, False)[rows]
    log = log.where(is_known[log.item_codes])
    # A product is hidden whole, since a further variant of one that has sold is no launch.
    products = np.append(items.rows.product_codes(), -1)[rows]
    by_time = settings.hide_by == "time" or (
        settings.hide_by == "auto"
        and log.times is not None
        and _by_time(log, settings.hidden_share, 0)[0].sum() >= _ITEMS_TO_HIDE_BY_TIME
    )
    if by_time:
        is_hidden, is_past, is_seen = _by_time(log, settings.hidden_share, fold)
        if items.rows.products is not None:
            is_hidden &= ~np.isin(products, products[log.item_codes[is_past]])
    else:
        is_first = np.zeros(len(rows), bool)
        is_first[np.flatnonzero(is_known)[np.unique(products[is_known], return_index=True)[1]]] = (
            True
        )
        is_hidden = is_known & np.isin(products, products[_at_random(is_first, settings, fold)])
        is_past, is_seen = ~is_hidden[log.item_codes], np.ones(len(log.item_codes), bool)
    if not is_hidden.any() or not is_past.any():
        lack = "learn from" if is_hidden.any() else "hide"
        raise InputError(
            f"Fold {fold + 1} of the backtest has no items to {lack}. "
            "Change --hidden-share, use fewer folds, or hide with --hide-by random."
        )

    past = log.where(is_past)
    is_listed = is_hidden.copy()
    is_listed[past.item_codes] = True
    truth = truth_of(log.where(is_seen), is_hidden, fit_scale(log, is_known, settings), past)
    return Fold(
        past,
        replace(items, rows=items.rows.take(rows[is_listed]), leaking=survey.leaking),
        truth,
        "time" if by_time else "random",
    )


def _by_time(log: Log, share: float, fold: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cut the log twice. Each later fold cuts the past of the one before it.

    Returns:
        The items first seen between the cuts, and the events before each cut.
    """
    if log.times is None:
        raise InputError("--hide-by time needs a log with times. Use --hide-by random.")
    # Of pairs and not of events, so that repeated rows do not move the cuts.
    firsts = log.times[opens_pair(log.item_codes, log.indptr)]
    cut, end = np.quantile(
        firsts, [(1 - share) ** (fold + 1), (1 - share) ** fold], method="higher"
    )
    is_past = log.times < cut
    is_seen = log.times < end if fold else np.ones(len(log.times), bool)
    is_hidden = np.zeros(log.items.num_rows, bool)
    is_hidden[log.item_codes[is_seen]] = True
    is_hidden[log.item_codes[is_past]] = False
    return is_hidden, is_past, is_seen


def _at_random(is_known: np.ndarray, settings: HoldOutSettings, fold: int) -> np.ndarray:
    """Folds take disjoint shares of one shuffle, and then of the next."""
    known, share = np.flatnonzero(is_known), settings.hidden_share
    shuffle, turn = divmod(fold, int(1 / share + 1e-9))
    shuffled = np.random.default_rng([settings.seed, shuffle]).permutation(known)
    is_hidden = np.zeros(len(is_known), bool)
    is_hidden[
        shuffled[round(turn * share * len(known)) : round((turn + 1) * share * len(known))]
    ] = True
    return is_hidden


def truth_of(log: Log, is_hidden: np.ndarray, scale: RatingScale | None, past: Log) -> pa.Table:
    """Return the log's interactions with these items, by the users who have a past."""
    rows = np.where(is_hidden, np.arange(len(is_hidden)), -1)
    hidden = merge_events(log, rows, len(rows), scale)
    ratings = np.full(len(hidden.is_like), np.nan) if hidden.ratings is None else hidden.ratings
    truth = pa.table(
        {
            "user_id": log.users["user_id"].take(hidden.user_rows()),
            "item_id": log.items["item_id"].take(hidden.item_rows),
            "rating": pa.array(ratings, pa.float32(), mask=np.isnan(ratings)),
            "is_like": hidden.is_like,
        }
    )
    return truth.filter(pc.is_in(truth["user_id"], past.users["user_id"].combine_chunks()))
