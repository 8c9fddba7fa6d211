"""What a method is given: the known items when it is fitted, and today's data when it scores.

A model's *known rows* are those of the run that fitted it. A saved model meets later catalogues,
in which other items have become known and some of its own are gone.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from firstlight.tasks.core.dataset import Catalogue, Dataset, Interactions, NewRule, rows_among
from firstlight.tasks.features.records import Features
from firstlight.tasks.groups.mining.records import pair_confidences
from firstlight.tasks.groups.records import Groups, Placement
from firstlight.tasks.similarity.records import Neighbours


@dataclass(frozen=True)
class KnownItems:
    """The items that a model is fitted on, by known row. They are saved beside every model.

    Attributes:
        items: `item_id`.
        added_times: (n_known,) float64 epoch seconds of the date added, NaN for none.
        new_rule: What made the other items new.
        rules: The association rules.
        neighbours: Each one's nearest others, by the papers' similarity.
    """

    items: pa.Table
    added_times: np.ndarray
    new_rule: NewRule
    features: Features
    rules: pa.Table
    groups: Groups
    neighbours: Neighbours

    @classmethod
    def of(
        cls,
        catalogue: Catalogue,
        features: Features,
        rules: pa.Table,
        groups: Groups,
        neighbours: Neighbours,
    ) -> Self:
        rows = catalogue.rows_of_known()
        items, added_times = catalogue.items.select(["item_id"]), catalogue.added_times[rows]
        return cls(
            items.take(rows), added_times, catalogue.new_rule, features, rules, groups, neighbours
        )

    @property
    def n_items(self) -> int:
        return len(self.added_times)

    def pair_confidences(self) -> sp.csr_array:
        """Return the one-to-one rules' confidences, as consequents x antecedents."""
        return pair_confidences(self.rules, self.n_items)


@dataclass(frozen=True)
class Candidates:
    """Items to score: rows of today's catalogue, or rows that have only just arrived.

    Attributes:
        items: `item_id` and `title`.
        catalogue_rows: (n_items,) int32; -1 for an arrival, which has no interactions.
        known_rows: (n_items,) int32 row among the model's known items, or -1.
        is_new: (n_items,) booleans.
        added_times: (n_items,) float64 epoch seconds of the date added, NaN for none.
        neighbours: Each one's nearest known items by the papers' similarity, as known rows.
        placement: Each one's group.
    """

    items: pa.Table
    catalogue_rows: np.ndarray
    known_rows: np.ndarray
    is_new: np.ndarray
    added_times: np.ndarray
    features: Features
    neighbours: Neighbours
    placement: Placement

    @property
    def n_items(self) -> int:
        return len(self.is_new)

    def of_items(self, rows: np.ndarray) -> Self:
        return type(self)(
            self.items.take(rows),
            self.catalogue_rows[rows],
            self.known_rows[rows],
            self.is_new[rows],
            self.added_times[rows],
            self.features.of_items(rows),
            self.neighbours.of_items(rows),
            self.placement.of_items(rows),
        )


@dataclass(frozen=True)
class Today:
    """The data to score, beside the items that the model was fitted on.

    Attributes:
        catalogue: Every item, by catalogue row.
        interactions: With known and new items together, by catalogue row.
        now: The log's last time in epoch seconds, outliers aside. None if it has no times.
    """

    known: KnownItems
    catalogue: Candidates
    interactions: Interactions
    now: int | None

    @classmethod
    def of(
        cls,
        known: KnownItems,
        dataset: Dataset,
        features: Features,
        neighbours: Neighbours,
        placement: Placement,
    ) -> Self:
        catalogue = dataset.catalogue
        described = Candidates(
            items=catalogue.items,
            catalogue_rows=np.arange(len(catalogue.is_new), dtype=np.int32),
            known_rows=rows_among(catalogue.items, known.items),
            is_new=catalogue.is_new,
            added_times=catalogue.added_times,
            features=features,
            neighbours=neighbours,
            placement=placement,
        )
        return cls(known, described, dataset.interactions, catalogue.now)

    @cached_property
    def rows_of_known(self) -> np.ndarray:
        """(n_known,) int32 catalogue row of each known item; -1 if it has left the catalogue."""
        known_rows = self.catalogue.known_rows
        rows = np.full(self.known.n_items, -1, np.int32)
        rows[known_rows[known_rows >= 0]] = np.flatnonzero(known_rows >= 0)
        return rows

    def known_history(self) -> Interactions:
        """Return today's interactions with the model's known items, by known row."""
        return self.interactions.renumbered(self.catalogue.known_rows, self.known.n_items)
