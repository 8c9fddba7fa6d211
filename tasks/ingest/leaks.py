"""Find the columns that only fill up once an item sells, such as its sales or its mean rating.

A model that leans on them backtests well, and fails on new items. Only the known items are
evidence, so the verdict is the same for one new item as for a thousand blank ones.
"""

import math
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.tasks.core.dataset import Attributes
from firstlight.tasks.ingest.novelty import Novelty
from firstlight.tasks.ingest.records import Log
from firstlight.tasks.ingest.schema.cells import as_floats
from firstlight.tasks.ingest.schema.names import is_named

_ACTS = (
    "(sales?|sold|orders?|purchases?|views?|clicks?|plays?|listens?|listeners|downloads?|installs"
    "|likes?|favou?rites?|votes?|ratings?|reviews?|comments?|visits?|impressions?|buyers|wishlists?)"
)
# These names say outright that a column sums up what users did.
_TALLY = (
    f"(.*_)?((num|number_of|no_of|n|nb|total|count|units|qty|quantity)_?{_ACTS}"
    f"|{_ACTS}_?(count|total|number|qty|rank|volume)"
    "|(avg|average|mean|user|customer)_?(user_|customer_|star_|review_)?(ratings?|stars|reviews?|vote)"
    "|(rating|vote|review)s?_(avg|average|mean)|popularity|best_?sellers?|trending"
    "|last_(sold|sale|order(ed)?|purchased?|viewed))(_.*)?"
)
_MAY_TALLY = f"(.*_)?({_ACTS}|rank|ranking|score|stars|revenue|turnover|members)(_.*)?"
# These are set before an item sells, however well they foretell its sales.
_HONEST = r"(.*_)?(price|cost|msrp|rrp|discount|min|minimum|max|maximum)(_.*)?|(.*_)?age(_rating)?"


def find_leaking(
    known: Attributes, log: Log, novelty: Novelty, exempt: Collection[str]
) -> dict[str, str]:
    """Return each leaking column, and the evidence in words."""
    kinds = {
        name: kind
        for name, kind in known.kinds.items()
        if name not in exempt and not is_named(name, _HONEST)
    }
    leaking = {
        name: "its name says that it sums up what users did"
        for name, kind in kinds.items()
        if kind in ("number", "flag", "date") and is_named(name, _TALLY)
    }
    suspects = [name for name, kind in kinds.items() if kind == "number" and name not in leaking]
    outcomes = _outcome_ranks(log, novelty) if suspects else []
    for name in suspects:
        numbers = as_floats(known.table[name].combine_chunks())
        is_hinted = is_named(name, _MAY_TALLY)
        if _are_years(numbers) and not is_hinted:
            continue
        ranks, least = _ranks(numbers), 0.3 if is_hinted else 0.7
        for what, outcome in outcomes:
            if _follows(ranks, outcome, least):
                leaking.setdefault(name, f"it follows the known items' {what} in the log")
    return leaking


def _outcome_ranks(log: Log, novelty: Novelty) -> list[tuple[str, np.ndarray]]:
    """Rank the known items by what the log says of them."""
    is_known = np.append(novelty.is_known, False)[novelty.catalogue_rows]
    # Both sides are laid out by the same hash, so these come in the order of the known rows.
    codes = np.flatnonzero(is_known & (novelty.user_counts > 0))

    def totals(weights: np.ndarray | None) -> np.ndarray:
        return np.bincount(log.item_codes, weights, len(is_known))[codes]

    users = novelty.user_counts[codes].astype(np.float64)
    outcomes = [("popularity", users)]
    if log.ratings is None:
        outcomes.append(("sales", totals(log.counts)))
    else:
        with np.errstate(invalid="ignore"):
            means = totals(np.nan_to_num(log.ratings)) / totals(~np.isnan(log.ratings))
        # The mean of a few ratings is mostly noise, which would hide the likeness.
        sure_means = np.where(users >= np.quantile(users, 0.75), means, np.nan)
        outcomes += [("ratings", means), ("ratings", sure_means)]
    return [(what, _ranks(values)) for what, values in outcomes]


def _ranks(numbers: np.ndarray) -> np.ndarray:
    ranks = pc.rank_quantile(pa.array(numbers, from_pandas=True)).to_numpy()
    return np.where(np.isnan(numbers), np.nan, ranks)


def _follows(ranks: np.ndarray, outcome: np.ndarray, least: float) -> bool:
    """Tell whether the rank correlation, either way, reaches `least`, and not by chance."""
    both = ~np.isnan(ranks) & ~np.isnan(outcome)
    count = int(both.sum())
    if count < 6 or not np.ptp(ranks[both]) or not np.ptp(outcome[both]):
        return False
    correlation = min(abs(np.corrcoef(ranks[both], outcome[both])[0, 1]), 0.9999)
    # Fisher's transform has the standard error 1 / sqrt(n - 3).
    surely = math.tanh(math.atanh(correlation) - 3 / math.sqrt(count - 3))
    return bool(correlation >= least and surely >= least - 0.3)


def _are_years(numbers: np.ndarray) -> bool:
    filled = numbers[~np.isnan(numbers)]
    return bool(len(filled) and ((filled >= 1500) & (filled <= 2100)).mean() > 0.8)
