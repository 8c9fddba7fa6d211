"""The folders from which a fitted method scores."""

from dataclasses import dataclass
from pathlib import Path

from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Dataset
from firstlight.tasks.features.records import Features
from firstlight.tasks.groups.records import Placement
from firstlight.tasks.models.inputs import KnownItems, Today
from firstlight.tasks.similarity.records import Neighbours


@dataclass(frozen=True)
class Sources:
    """The folders of the earlier stages.

    Attributes:
        known: The KnownItems.
        model: What the method learned, with the summary of its findings.
        split: Today's Dataset.
        features: Features by catalogue row.
        candidates: The file of ascending catalogue rows that may be listed, as .npy.
        neighbours: Each catalogue row's nearest known items.
        placed: Each catalogue row's group.
    """

    known: Path
    model: Path
    split: Path
    features: Path
    candidates: Path
    neighbours: Path
    placed: Path

    def today(self) -> Today:
        return Today.of(
            store.load(KnownItems, self.known),
            store.load_part(Dataset, self.split),
            store.load(Features, self.features),
            store.load(Neighbours, self.neighbours),
            store.load(Placement, self.placed / "placement"),
        )
