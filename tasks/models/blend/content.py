"""Lay items out as normalised blocks: one for each column, and one for each pair of columns.

The dot product of two items within a block is their cosine in that column. A pair's block holds
products of values, such as "comedy, of the 1990s". A list paired with itself holds the first
paper's "both" attributes.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import Self

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.features.records import Features

# This many flags or more are taken to be one list, such as genres, spread over columns.
_FLAGS_AS_LIST = 4
_PAIRED_COLUMNS = 5
_TRIED_COLUMNS = 50
_PAIRED_MIN_COVERAGE = 0.5
_PAIRED_MIN_COUNT = 5
_PAIRED_VALUES = 4
_PAIRED_BIN_WIDTHS = (1, 3, 5)


@dataclass(frozen=True)
class Layout:
    """The terms are the attribute values, then the vector axes, then the products of values.

    Attributes:
        columns: For each block, the catalogue columns behind it.
        kinds: The kind of each block that is not a pair. Those blocks come first.
        rarities: (n_values,) float32 weight of each value within its block.
        term_blocks: (n_terms,) int32.
        pairs: The two blocks behind each later block.
        products: (n_products,) ascending int64, each `first value * n_values + second value`.
    """

    columns: list[list[str]]
    kinds: list[str]
    rarities: np.ndarray
    term_blocks: np.ndarray
    pairs: list[tuple[int, int]]
    products: np.ndarray

    @classmethod
    def of_columns(cls, known: Features, ignored: Collection[str] = ()) -> Self:
        flags = [name for name, kind in known.kinds.items() if kind == "flag"]
        pooled = flags if len(flags) >= _FLAGS_AS_LIST else []
        columns = [[name] for name in known.kinds if name not in pooled] + [pooled] * bool(pooled)
        kinds: list[str] = ["list" if names[1:] else known.kinds[names[0]] for names in columns]
        block_of = {name: block for block, names in enumerate(columns) for name in names}
        column_blocks = np.array([block_of[name] for name in known.kinds], np.int32)
        term_blocks = column_blocks[np.concatenate([known.value_columns, known.vector_columns])]

        value_kinds = np.array(kinds, str)[term_blocks[: len(known.value_columns)]]
        rarity = np.log((known.n_items + 1) / (known.values["known_count"].to_numpy() + 1))
        # A bin that holds every known item would hold every new one too, however far away.
        is_blind = np.isin(value_kinds, ["number", "date"]) & (rarity == 0)
        is_blind |= np.isin(list(known.kinds), list(ignored))[known.value_columns]
        rarities = np.select(
            [value_kinds == "text", value_kinds == "list", (value_kinds == "vector") | is_blind],
            [rarity + 0.2, rarity + 1, 0],
            default=1,
        )
        return cls(columns, kinds, rarities.astype(np.float32), term_blocks, [], np.zeros(0, int))

    def with_pairs(self, known: Features, worth: np.ndarray) -> Self:
        """Add blocks for the pairs among the columns of most `worth`."""
        common: dict[int, sp.csr_array] = {}
        for block in np.argsort(-worth, kind="stable")[:_TRIED_COLUMNS].tolist():
            if len(common) < _PAIRED_COLUMNS and self.kinds[block] not in ("text", "vector"):
                values = self._common_values(known, block)
                if np.mean(np.diff(values.indptr) > 0) >= _PAIRED_MIN_COVERAGE:
                    common[block] = values
        pairs = [
            (first, second)
            for first, second in combinations_with_replacement(sorted(common), 2)
            if first != second or self.kinds[first] == "list"
        ]
        if not pairs:
            return self
        found = [np.unique(_products(common[first], common[second])[1]) for first, second in pairs]
        products = np.concatenate(found)
        blocks = np.repeat(len(self.kinds) + np.arange(len(pairs)), [len(each) for each in found])
        order = np.argsort(products)
        return replace(
            self,
            columns=self.columns + [self.columns[a] + self.columns[b] for a, b in pairs],
            term_blocks=np.concatenate([self.term_blocks, blocks[order]], dtype=np.int32),
            pairs=pairs,
            products=products[order],
        )

    def terms(self, items: Features) -> sp.csr_array:
        """Return (n_items, n_terms) float32. An item's terms in one block have length up to one."""
        values = items.counts.copy()
        values.data = (1 + np.log(values.data)) * self.rarities[values.indices]
        values.eliminate_zeros()
        plain = sp.hstack([values, sp.csr_array(items.vectors)], format="csr")
        # Values that no known item has dilute the rest, as a hidden item's own values do.
        rarest = np.zeros(len(self.kinds))
        np.maximum.at(rarest, self.term_blocks[: len(self.rarities)], self.rarities)
        squares = self.unseen_counts(items) * rarest**2 + self.block_sums(plain * plain)
        rows = np.repeat(np.arange(items.n_items), np.diff(plain.indptr))
        plain.data /= np.sqrt(squares[rows, self.term_blocks[plain.indices]])
        if not self.pairs:
            return plain
        common = {block: self._common_values(items, block) for block in np.unique(self.pairs)}
        found = [_products(common[first], common[second]) for first, second in self.pairs]
        rows, products, weights = (np.concatenate(part) for part in zip(*found, strict=True))
        places = np.searchsorted(self.products, products).clip(max=len(self.products) - 1)
        is_known = self.products[places] == products
        entries = (rows[is_known].astype(np.int32), places[is_known].astype(np.int32))
        paired = sp.csr_array((weights[is_known], entries), (items.n_items, len(self.products)))
        return sp.hstack([plain, paired], format="csr")

    def block_sums(self, plain: sp.csr_array) -> np.ndarray:
        """Sum the leading columns of terms into (n_items, blocks that are not pairs)."""
        places = (np.arange(plain.shape[1]), self.term_blocks[: plain.shape[1]])
        members = sp.csr_array((np.ones(plain.shape[1]), places), (plain.shape[1], len(self.kinds)))
        return np.asarray((plain @ members).toarray())

    def unseen_counts(self, items: Features) -> np.ndarray:
        """Count, for each item and block, the words or listed values that no known item has."""
        names, lengths = list(items.kinds), np.zeros((items.n_items, len(self.kinds)))
        block_of = {
            columns[0]: block for block, columns in enumerate(self.columns[: len(self.kinds)])
        }
        for numbers, column in zip(items.numbers.T, items.number_columns, strict=True):
            if items.kinds[names[column]] in ("list", "text"):
                lengths[:, block_of[names[column]]] = numbers
        return np.asarray((lengths - self.block_sums(items.counts)).clip(0))

    def _common_values(self, items: Features, block: int) -> sp.csr_array:
        """Keep a few common values of each item, which bounds the number of its products."""
        counts = items.values["known_count"].to_numpy()
        is_number = self.kinds[block] in ("number", "date")
        values = np.flatnonzero(self.term_blocks[: len(counts)] == block)
        if not self.rarities[values].any():
            values = values[:0]
        if not is_number:
            values = values[counts[values] >= _PAIRED_MIN_COUNT]
            values = values[np.argsort(-counts[values], kind="stable")]
        rows, places = items.counts[:, values].sorted_indices().tocoo().coords
        ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
        kept = np.isin(ranks, _PAIRED_BIN_WIDTHS) if is_number else ranks < _PAIRED_VALUES
        rows, places = rows[kept], places[kept]
        weights = (np.bincount(rows)[rows] ** -0.5).astype(np.float32)
        return sp.csr_array((weights, (rows, values[places])), items.counts.shape)


def _products(first: sp.csr_array, second: sp.csr_array) -> tuple[np.ndarray, ...]:
    """Return the rows, codes and weights of every product of an item's values."""
    widths = np.diff(second.indptr)
    counts = np.diff(first.indptr) * widths
    rows = np.repeat(np.arange(len(counts)), counts)
    offsets = np.arange(len(rows)) - np.repeat(np.cumsum(counts) - counts, counts)
    left = first.indptr[rows] + offsets // widths[rows]
    right = second.indptr[rows] + offsets % widths[rows]
    weights = first.data[left] * second.data[right]
    if first is second:  # a pair counts once, and weighs what both of its orders would
        weights[left < right] *= np.sqrt(2)
        rows, left, right, weights = (each[left <= right] for each in (rows, left, right, weights))
    codes = first.indices[left].astype(np.int64) * first.shape[1] + second.indices[right]
    return rows, codes, weights
