"""The similarity stages. Known items have their own, so new catalogue rows do not repeat it."""

from pathlib import Path

import pyarrow.parquet as pq

from firstlight.tasks.cache.stage import stage
from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Catalogue, rows_among
from firstlight.tasks.features.records import Features
from firstlight.tasks.similarity.nearest import (
    nearest_others,
    neighbours_among_known,
)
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
    known_ids: Path,
    known_features: Path,
    known_neighbours: Path,
    features: Path,
    catalogue: Path,
    interrelated: bool = True,
) -> None:
    """Find every item's nearest known items, by catalogue row."""
    neighbours = neighbours_among_known(
        store.load(Features, features),
        rows_among(store.load(Catalogue, catalogue).items, pq.ParquetFile(known_ids).read()),
        store.load(Features, known_features),
        store.load(Neighbours, known_neighbours),
        interrelated=interrelated,
    )
    store.save(neighbours, out)
