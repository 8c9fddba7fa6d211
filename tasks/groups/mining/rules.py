"""Turn frequent itemsets into rules, and the best of them into hyperedges."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from firstlight.tasks.groups.mining.baskets import Baskets
from firstlight.tasks.groups.mining.itemsets import Itemsets
from firstlight.tasks.groups.mining.records import Hypergraph
from firstlight.tasks.groups.mining.settings import MiningSettings


@dataclass(frozen=True)
class Rules:
    """One rule for each item of each itemset: the itemset's other items imply it.

    Attributes:
        members: (n_itemsets, n_known) ones. The rules are in the order of its entries.
        supports: (n_itemsets,) shares of baskets.
        confidences, lifts: (n_rules,).
    """

    members: sp.csr_array
    supports: np.ndarray
    confidences: np.ndarray
    lifts: np.ndarray

    @property
    def itemset_of_rule(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.supports)), np.diff(self.members.indptr))

    def mean_by_itemset(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(np.bincount(self.itemset_of_rule, values) / np.diff(self.members.indptr))


def rules_of(frequent: list[Itemsets], baskets: Baskets, n_known: int) -> Rules:
    """Measure every rule with one consequent, on all baskets."""
    columns = _joined([each.columns for each in frequent])
    sizes = _joined([np.full(len(each.counts), each.columns.shape[1]) for each in frequent])
    counts = _joined([each.counts for each in frequent])
    antecedent_counts = _joined([_antecedent_counts(each.columns, baskets) for each in frequent])
    confidences = np.repeat(counts, sizes) / antecedent_counts
    entries = (np.ones(len(columns), np.float32), baskets.item_rows[columns], _offsets(sizes))
    return Rules(
        members=sp.csr_array(entries, shape=(len(sizes), n_known)),
        supports=counts / baskets.n_baskets,
        confidences=confidences,
        lifts=confidences * baskets.n_baskets / baskets.item_counts[columns],
    )


def rules_table(rules: Rules, min_confidence: float) -> pa.Table:
    """List the confident rules, best lift first."""
    kept = np.flatnonzero(rules.confidences >= min_confidence)
    kept = kept[np.argsort(-rules.lifts[kept], kind="stable")]
    itemsets, consequents = rules.itemset_of_rule[kept], rules.members.indices[kept]
    members = rules.members[itemsets]
    sizes = np.diff(members.indptr)
    antecedents = members.indices[members.indices != np.repeat(consequents, sizes)]
    return pa.table(
        {
            "antecedents": _lists(antecedents, sizes - 1),
            "consequents": _lists(consequents, np.ones_like(sizes)),
            "support": rules.supports[itemsets],
            "confidence": rules.confidences[kept],
            "lift": rules.lifts[kept],
        }
    )


def hypergraph_of(rules: Rules, settings: MiningSettings) -> Hypergraph:
    """Keep the best itemsets as edges, each weighted by the mean confidence of its rules."""
    items, itemsets = rules.members.indices, rules.itemset_of_rule
    if settings.hyperedges == "support":
        n_edges = settings.hyperedges_per_item * len(np.unique(items))
        kept = np.sort(np.argsort(-rules.supports, kind="stable")[:n_edges])
    else:
        order = np.lexsort((-rules.mean_by_itemset(rules.lifts)[itemsets], items))
        ranks = np.arange(len(order)) - np.searchsorted(items[order], items[order])
        kept = np.unique(itemsets[order[ranks < settings.hyperedges_per_item]])
    return Hypergraph(rules.members[kept], rules.mean_by_itemset(rules.confidences)[kept])


def _antecedent_counts(itemsets: np.ndarray, baskets: Baskets) -> np.ndarray:
    """Count each of (n, size) itemsets without each of its items in turn."""
    without = (np.delete(itemsets, left_out, axis=1) for left_out in range(itemsets.shape[1]))
    return np.column_stack([baskets.count(antecedents) for antecedents in without])


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.zeros(0, np.int64), *arrays], axis=None)


def _offsets(sizes: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)


def _lists(rows: np.ndarray, sizes: np.ndarray) -> pa.ListArray:
    return pa.ListArray.from_arrays(_offsets(sizes), rows.astype(np.int32))
