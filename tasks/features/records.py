"""What the features stage hands to the later stages."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from firstlight.tasks.core.dataset import Kind

DISCRETE_KINDS: tuple[Kind, ...] = ("category", "list", "flag")


@dataclass(frozen=True)
class Features:
    """Items as rows over the attribute values that known items have.

    Attributes:
        counts: (n_items, n_values) float32; how often a word occurs, and 1 for any other value.
        values: One row for each value: `column_name`, `value`, a readable `label`, and
            `known_count`, the known items that have it. A column's values lie together.
        value_columns: (n_values,) int32 positions in `kinds`.
        kinds: The catalogue's columns.
        numbers: (n_items, n) float32 for trees: each number and date as its quantile among
            known items, and the length of each list and text. NaN is missing.
        number_columns: (n,) int32 positions in `kinds`.
        vectors: (n_items, n) float32; each vector column, centred and of unit length.
        vector_columns: (n,) int32 positions in `kinds`.
        is_blank: (n_items, n_columns) true where the cell is missing or empty.
    """

    counts: sp.csr_array
    values: pa.Table
    value_columns: np.ndarray
    kinds: dict[str, Kind]
    numbers: np.ndarray
    number_columns: np.ndarray
    vectors: np.ndarray
    vector_columns: np.ndarray
    is_blank: np.ndarray

    @property
    def n_items(self) -> int:
        return int(self.counts.shape[0])

    def of_items(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            counts=self.counts[rows],
            numbers=self.numbers[rows],
            vectors=self.vectors[rows],
            is_blank=self.is_blank[rows],
        )

    def values_of_kinds(self, kinds: tuple[Kind, ...]) -> np.ndarray:
        """Return the positions of the values whose column is of one of these kinds."""
        columns = [position for position, kind in enumerate(self.kinds.values()) if kind in kinds]
        return np.flatnonzero(np.isin(self.value_columns, columns))

    def binary_values(self) -> np.ndarray:
        """Return the positions of the papers' binary attributes.

        They are the values of categories, lists and flags. A catalogue with none of those
        falls back on its words and bins.
        """
        discrete = self.values_of_kinds(DISCRETE_KINDS)
        return discrete if len(discrete) else np.arange(len(self.value_columns))

    def owned(self, values: np.ndarray) -> sp.csr_array:
        """Return (n_items, len(values)) float32, with a one where the item has the value."""
        return self.counts[:, values].sign()
