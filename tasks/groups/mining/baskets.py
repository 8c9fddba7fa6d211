"""Users' likes as baskets: a sample to search for itemsets, and all of them to count."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.core.resources import blocks, in_parallel

# Apriori's time grows with the likes in its table, and its memory with the table's cells.
SAMPLE_LIKES = 150_000
SAMPLE_CELLS = 32_000_000
_BASKETS_A_BLOCK = 4096
_WORDS_A_BLOCK = 2**17


@dataclass(frozen=True)
class Baskets:
    """The likes of the most liked items.

    Attributes:
        n_baskets: Users who like anything, which is the denominator of support.
        item_rows: (n_columns,) the known row of each column, ascending.
        item_counts: (n_columns,) the baskets that hold each.
        most_left_out: The baskets that hold the most liked item which is not a column.
        table: (n, n_columns) booleans; only baskets with two columns or more, since no
            other can hold an itemset. They are in the order of the users' seeded hashes.
        bits: (n_columns, n_words) uint64; the table again, a bit for each basket.
    """

    n_baskets: int
    item_rows: np.ndarray
    item_counts: np.ndarray
    most_left_out: int
    table: sp.csr_array
    bits: np.ndarray

    @classmethod
    def of_most_liked(cls, likes: sp.csr_array, n_items: int) -> Self:
        counts = np.bincount(likes.indices, minlength=likes.shape[1])
        item_rows = np.sort(np.argsort(-counts, kind="stable")[:n_items])
        table = likes[:, item_rows].astype(bool)
        table = table[np.diff(table.indptr) >= 2]
        n_baskets = int(np.count_nonzero(np.diff(likes.indptr)))
        most_left_out = int(np.delete(counts, item_rows).max(initial=0))
        return cls(n_baskets, item_rows, counts[item_rows], most_left_out, table, _packed(table))

    def sample(self) -> np.ndarray:
        """Return the first baskets, which are a seeded random sample, as dense booleans."""
        within_likes = np.searchsorted(self.table.indptr, SAMPLE_LIKES, side="right") - 1
        within_cells = SAMPLE_CELLS // max(self.table.shape[1], 1)
        return np.asarray(self.table[: min(within_likes, within_cells)].toarray())

    def count(self, itemsets: np.ndarray) -> np.ndarray:
        """Count exactly the baskets that hold each of (n, size) itemsets of columns."""
        if itemsets.shape[1] == 1:
            return np.asarray(self.item_counts[itemsets[:, 0]])
        counts = np.zeros(len(itemsets), np.int64)

        def count_block(block: slice) -> None:
            first, *others = itemsets[block].T
            holders = self.bits[first]
            for columns in others:
                holders &= self.bits[columns]
            counts[block] = np.bitwise_count(holders).sum(axis=1)

        size = max(_WORDS_A_BLOCK // max(self.bits.shape[1], 1), 1)
        in_parallel(count_block, blocks(len(itemsets), size))
        return counts


def _packed(table: sp.csr_array) -> np.ndarray:
    n_baskets, n_columns = table.shape
    bits = np.zeros((n_columns, -(-n_baskets // 64) * 8), np.uint8)
    for block in blocks(n_baskets, _BASKETS_A_BLOCK):
        packed = np.packbits(table[block].T.toarray(order="C"), axis=1)
        bits[:, block.start // 8 :][:, : packed.shape[1]] = packed
    return bits.view(np.uint64)
