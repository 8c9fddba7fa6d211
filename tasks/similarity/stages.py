"""The similarity stages. Known items have their own, so new catalogue rows do not repeat it."""

from pathlib import Path

import numpy as np

from firstlight.tasks.cache.stage import stage
from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Catalogue
from firstlight.tasks.features.records import Features
from firstlight.tasks.similarity.nearest import nearest_known, nearest_others
from firstlight.tasks.similarity.records import Neighbours
from firstlight.tasks.similarity.settings import SimilaritySettings


@stage
def find_known_neighbours(
    out: Path, known_features: Path, settings: SimilaritySettings, interrelated: bool = True
) -> None:
    """Find each known item's nearest other known items, by known row."""
    known = store.load(Features, known_features)
    owned = known.owned(known.binary_values())
    store.save(nearest_others(owned, settings.neighbours, interrelated=interrelated), out)


@stage
def find_neighbours(
    out: Path,
    known_features: Path,
    features: Path,
    catalogue: Path,
    known_neighbours: Path,
    settings: SimilaritySettings,
    interrelated: bool = True,
) -> None:
    """Find every item's nearest known items, by catalogue row."""
    known = store.load(Features, known_features)
    known_rows = store.load(Catalogue, catalogue).known_rows
    others = np.flatnonzero(known_rows < 0)
    values = known.binary_values()
    found = nearest_known(
        store.load(Features, features).of_items(others).owned(values),
        known.owned(values),
        settings.neighbours,
        interrelated=interrelated,
    )
    neighbours = store.load(Neighbours, known_neighbours).of_items(known_rows)
    neighbours.rows[others], neighbours.similarities[others] = found.rows, found.similarities
    store.save(neighbours, out)
