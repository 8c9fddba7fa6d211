"""What the group stages hand to the later stages."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from firstlight.tasks.features.records import Features
from firstlight.tasks.groups.coefficients import similarities
from firstlight.tasks.groups.placement import most_similar
from firstlight.tasks.groups.profiles import Classes
from firstlight.tasks.groups.settings import Coefficient


@dataclass(frozen=True)
class Groups:
    """The groups of the known items.

    Attributes:
        profiles: (n_groups, n_classes) the mean profile of the items that founded each group.
        threshold: The similarity that an item needs to join a group; 0 for the baselines.
        item_profiles: (n_known, n_classes).
        group_ids: (n_known,) int32.
        similarities: (n_known,) float32, to the item's own group.
        connectivities: (n_known,) NaN where the item's group has no hyperedge inside it.
        fitnesses: (n_groups,) NaN where no hyperedge touches the group.
        like_counts: (n_known,) by which labels choose an example.
    """

    classes: Classes
    coefficient: Coefficient
    threshold: float
    profiles: np.ndarray
    item_profiles: np.ndarray
    group_ids: np.ndarray
    similarities: np.ndarray
    connectivities: np.ndarray
    fitnesses: np.ndarray
    like_counts: np.ndarray

    @property
    def n_groups(self) -> int:
        return len(self.profiles)

    def memberships(self, profiles: np.ndarray) -> np.ndarray:
        """Return (n_items, n_groups), each profile's similarity to each group."""
        return similarities(profiles, self.profiles, self.coefficient)

    def nearest(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        """Return each item's most similar group, or -1, and its similarity, by attributes alone."""
        return most_similar(self.classes.profiles(features), self.profiles, self.coefficient)


@dataclass(frozen=True)
class Placement:
    """Every item's group, by catalogue row.

    Attributes:
        profiles: (n_items, n_classes).
        group_ids: (n_items,) int32. Groups that hold no known item come after the fitted ones.
        similarities: (n_items,) float32, to the item's own group.
    """

    profiles: np.ndarray
    group_ids: np.ndarray
    similarities: np.ndarray

    def of_items(self, rows: np.ndarray) -> Self:
        return type(self)(self.profiles[rows], self.group_ids[rows], self.similarities[rows])
