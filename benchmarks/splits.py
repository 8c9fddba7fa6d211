"""Hide a part of a data set, and score lists against what users really did.

On disk, a split is a folder of interactions.parquet, items.parquet and truth.parquet. Nothing here
shares code with the product.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

TOP = 20
HIDDEN_SHARE = 0.2
DAY = 86_400
NEW_DAYS = 30
HORIZON_DAYS = 7
PAIR = ["user_id", "item_id"]


@dataclass(frozen=True)
class Split:
    """What a method is given, the ids that it may list, and the likes that it should find."""

    log: pd.DataFrame
    items: pd.DataFrame
    candidates: pd.Index
    truth: pd.DataFrame

    @property
    def judged_users(self) -> np.ndarray:
        return self.truth.user_id.unique().to_numpy()


def hide_items(
    log: pd.DataFrame, items: pd.DataFrame, *, seed: int = 0, by_time: bool = False
) -> Split:
    """Hide a random fifth of the items, or those first seen in the last fifth of the log."""
    log, items = _matched(log, items)
    if by_time:
        seen = log[log.timestamp < log.timestamp.quantile(1 - HIDDEN_SHARE)]
    else:
        shuffled = np.random.default_rng(seed).permutation(np.sort(items.item_id.to_numpy()))
        seen = log[~is_among(log.item_id, shuffled[: round(HIDDEN_SHARE * len(items))])]
    hidden = pd.Index(items.item_id).difference(seen.item_id.unique())
    return Split(seen, items, hidden, _fresh_likes(log[is_like(log)], seen, hidden))


def replay_night(
    log: pd.DataFrame, items: pd.DataFrame, share: float, *, whole_catalogue: bool = False
) -> Split:
    """Stop the log at the midnight before this share of it, and keep the next week as the truth.

    An item's date added is its first interaction, or that midnight for the week's launches.
    """
    log, items = _matched(log, items)
    times = epoch_seconds(log.timestamp)
    midnight = int(np.quantile(times, share)) // DAY * DAY
    is_past, is_over = times < midnight, times >= midnight + HORIZON_DAYS * DAY
    added = times[~is_over].groupby(log.item_id).min().clip(upper=midnight)
    items = items.merge(pd.to_datetime(added, unit="s").rename("added_at").reset_index())
    first_new_day = times[is_past].max() // DAY - NEW_DAYS
    candidates = added.index[whole_catalogue | (added // DAY >= first_new_day)]
    past, week = log[is_past], log[~is_past & ~is_over & is_like(log)]
    return Split(past, items, candidates, _fresh_likes(week, past, candidates))


def write_split(
    log: pd.DataFrame, items: pd.DataFrame, folder: Path, *, seed: int = 0, by_time: bool = False
) -> Path:
    split = hide_items(log, items, seed=seed, by_time=by_time)
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in (
        ("interactions", split.log),
        ("items", split.items),
        ("truth", split.truth),
    ):
        table.to_parquet(folder / f"{name}.parquet", index=False)
    return folder


def epoch_seconds(times: pd.Series) -> pd.Series:
    return times.dt.as_unit("s").astype("int64") if times.dtype.kind == "M" else times


def is_among(ids: pd.Series | pd.Index, others: pd.Series | pd.Index | np.ndarray) -> np.ndarray:
    """As `isin`, which for text takes a step of Python for each of the others."""
    return pd.Index(others).unique().get_indexer(ids) >= 0


def is_like(log: pd.DataFrame) -> np.ndarray:
    if "rating" not in log:
        return np.ones(len(log), bool)
    return (log.rating >= (3 if log.rating.max() <= 5 else 5)).to_numpy()


def ndcg(truth: pd.DataFrame, lists: pd.DataFrame) -> float:
    """Average over every user of the truth. A missing list scores zero."""
    discounts = 1 / np.log2(np.arange(TOP) + 2)
    n_likes = truth.user_id.value_counts()
    hits = lists[lists["rank"] <= TOP].merge(truth, on=PAIR)
    ideals = discounts.cumsum()[n_likes[hits.user_id].to_numpy().clip(max=TOP) - 1]
    return float((discounts[hits["rank"].to_numpy() - 1] / ideals).sum() / len(n_likes))


def coverage(item_ids: pd.Index, lists: pd.DataFrame) -> float:
    """Return the share of these items that are in some list."""
    return float(is_among(item_ids, lists.item_id).mean()) if len(item_ids) else np.nan


def ndcg_of_files(split: Path, lists: Path) -> float:
    truth = pd.read_parquet(split / "truth.parquet").drop_duplicates()
    return ndcg(truth, pd.read_parquet(lists, columns=[*PAIR, "rank"]))


def _matched(log: pd.DataFrame, items: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Keep the items that both tables have, with ids as text."""
    log, items = log.astype(dict.fromkeys(PAIR, str)), items.astype({"item_id": str})
    items = items[is_among(items.item_id, log.item_id)].drop_duplicates("item_id")
    return log[is_among(log.item_id, items.item_id)], items


def _fresh_likes(likes: pd.DataFrame, past: pd.DataFrame, candidates: pd.Index) -> pd.DataFrame:
    """Keep the likes of candidates by users who have a past, in which that item is not."""
    is_judged = is_among(likes.item_id, candidates) & is_among(likes.user_id, past.user_id)
    pairs = likes.loc[is_judged, PAIR].drop_duplicates()
    return pairs.merge(past.loc[is_among(past.item_id, candidates), PAIR], how="left_anti")
