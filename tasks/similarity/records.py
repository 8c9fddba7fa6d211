"""What the similarity stage hands to the later stages."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp


@dataclass(frozen=True)
class Neighbours:
    """Each item's nearest known items, best first, with ties in row order.

    Attributes:
        rows: (n_items, L) int32 known rows; -1 once no other item has a similarity above zero.
        similarities: (n_items, L) float32; 0 where the row is -1.
    """

    rows: np.ndarray
    similarities: np.ndarray

    def of_items(self, items: slice | np.ndarray) -> Self:
        return type(self)(self.rows[items], self.similarities[items])

    def nearest(self, size: int) -> Self:
        """Keep the first `size`, which is what a search for that many gives."""
        return type(self)(self.rows[:, :size].copy(), self.similarities[:, :size].copy())

    def renumbered(self, rows: np.ndarray) -> Self:
        """Call neighbour i by rows[i]. One whose row is -1 is dropped, and the rest move up."""
        renamed = np.append(rows, -1).astype(np.int32)[self.rows]
        order = np.argsort(renamed < 0, axis=1, kind="stable")
        similarities = np.where(renamed < 0, np.float32(0), self.similarities)
        return type(self)(*(np.take_along_axis(each, order, 1) for each in (renamed, similarities)))

    def matrix(self, n_known: int) -> sp.csr_array:
        """Return the similarities as (n_items, n_known) float32, each row stored best first."""
        found = self.rows >= 0
        indptr = np.concatenate([[0], np.cumsum(found.sum(axis=1))]).astype(np.int32)
        parts = (self.similarities[found], self.rows[found], indptr)
        return sp.csr_array(parts, shape=(len(self.rows), n_known))
