"""Run mlxtend's Apriori at the lowest support that the budget allows.

The cost is known before Apriori starts: one matrix product counts the frequent pairs, and the
itemsets of one size tell how many candidates of the next there will be.
"""

import math
import warnings
from bisect import bisect_left
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.groups.mining.baskets import Baskets
from firstlight.tasks.groups.mining.settings import MiningSettings

with warnings.catch_warnings():  # mlxtend switches on every library's deprecation warnings
    from mlxtend.frequent_patterns import apriori

# What one basket alone holds is no association.
_LEAST_AUTOMATIC_COUNT = 2


@dataclass(frozen=True)
class Itemsets:
    """The frequent itemsets of one size.

    Attributes:
        columns: (n, size) columns of the baskets; rows and their cells are ascending.
        counts: (n,) the baskets that hold each.
        min_count: The count that made an itemset frequent.
    """

    columns: np.ndarray
    counts: np.ndarray
    min_count: int


def frequent_itemsets(baskets: Baskets, settings: MiningSettings) -> list[Itemsets]:
    """Mine each size from two up, until one has no frequent itemset."""
    sample = baskets.sample()
    if not len(sample):
        return []
    share = len(sample) / baskets.table.shape[0]
    if settings.min_support is None:
        min_count = _LEAST_AUTOMATIC_COUNT
    else:
        # Rounded first, because 0.07 * 100 is a little over 7.
        min_count = max(math.ceil(round(settings.min_support * baskets.n_baskets, 6)), 1)

    found: list[Itemsets] = []
    in_sample = _pairs(sample)
    for size in range(2, settings.max_itemset_size + 1):
        affordable = _lowest_affordable(in_sample, size, share, settings.mining_budget)
        if affordable > min_count and settings.min_support is not None:
            raise InputError(
                f"--min-support {settings.min_support:g} gives more itemsets of {size} items than "
                f"--mining-budget {settings.mining_budget:,} allows. Raise it above "
                f"{affordable / baskets.n_baskets:.3g}, raise the budget, or leave it unset."
            )
        min_count = max(min_count, affordable)
        in_sample = _apriori(sample, in_sample, size, _count_in_sample(min_count, share))
        counts = baskets.count(in_sample.columns)
        is_frequent = counts >= min_count
        if not is_frequent.any():
            break
        found.append(Itemsets(in_sample.columns[is_frequent], counts[is_frequent], min_count))
    return found


def _count_in_sample(min_count: int, share: float) -> int:
    """Scale a count to the sample, less two standard errors, so that few itemsets are missed."""
    expected = min_count * share
    return max(math.floor(expected - 2 * math.sqrt(expected * (1 - share))), 1)


def _pairs(sample: np.ndarray) -> Itemsets:
    ones = sample.astype(np.float32)
    together = np.triu(ones.T @ ones, k=1)
    return Itemsets(np.argwhere(together), together[together > 0].astype(np.int64), 1)


def _lowest_affordable(smaller: Itemsets, size: int, share: float, budget: int) -> int:
    """Find the lowest count in all baskets at which itemsets of `size` fit the budget."""
    starts_prefix = np.diff(smaller.columns[:, :-1], axis=0, prepend=-1).any(axis=1)
    prefixes = np.cumsum(starts_prefix)

    def fits(min_count: int) -> bool:
        is_frequent = smaller.counts >= _count_in_sample(min_count, share)
        if size == 2:
            return bool(is_frequent.sum() <= budget)
        # Apriori joins each two itemsets that differ only in their last item.
        siblings = np.bincount(prefixes[is_frequent])
        return bool((siblings * (siblings - 1) // 2).sum() <= budget)

    return bisect_left(range(2**32), True, key=fits)


def _apriori(sample: np.ndarray, smaller: Itemsets, size: int, min_count: int) -> Itemsets:
    """Return the sample's frequent itemsets of `size`, among the items of the smaller ones."""
    columns = np.unique(smaller.columns[smaller.counts >= min_count])
    if len(columns) < size:
        return Itemsets(np.zeros((0, size), np.int64), np.zeros(0, np.int64), min_count)
    # Row-major, which pandas would not choose, is many times faster here.
    table = pd.DataFrame(np.ascontiguousarray(sample[:, columns]), copy=False)
    # Half a basket lower, so that rounding cannot lose an itemset at the threshold.
    found = apriori(table, (min_count - 0.5) / len(sample), max_len=size, low_memory=True)
    found = found[found["itemsets"].map(len) == size]
    cells = np.fromiter(chain.from_iterable(found["itemsets"]), np.int64).reshape(-1, size)
    counts = np.rint(found["support"].to_numpy() * len(sample)).astype(np.int64)
    return Itemsets(columns[np.sort(cells, axis=1)], counts, min_count)
