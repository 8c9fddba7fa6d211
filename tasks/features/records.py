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
        n_meaning_axes: How many of the last `vectors` come from a sentence encoder. They make the
            last of `kinds`, which has no values, so that only `blend` sees them.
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
    n_meaning_axes: int = 0

    @property
    def n_items(self) -> int:
        return int(self.counts.shape[0])

    @property
    def given_vectors(self) -> np.ndarray:
        """The part of `vectors` that comes from the catalogue's own columns."""
        return self.vectors[:, : self.vectors.shape[1] - self.n_meaning_axes]

    @property
    def meanings(self) -> np.ndarray:
        return self.vectors[:, self.vectors.shape[1] - self.n_meaning_axes :]

    def with_meanings(self, name: str, meanings: np.ndarray) -> Self:
        n_axes = meanings.shape[1]
        return replace(
            self,
            kinds=self.kinds | {name: "vector"},
            vectors=np.hstack([self.vectors, meanings]),
            vector_columns=np.pad(
                self.vector_columns, (0, n_axes), constant_values=len(self.kinds)
            ),
            is_blank=np.column_stack([self.is_blank, ~meanings.any(axis=1)]),
            n_meaning_axes=n_axes,
        )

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
