"""What a method may read."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Sources:
    """The folders of the earlier stages, from which a method builds its scorer.

    Attributes:
        history: Interactions with known items.
        catalogue: The Catalogue.
        known_features, features: Features by known row, and by catalogue row.
        candidates: The file of ascending catalogue rows that may be listed, as .npy.
        neighbours: Each catalogue row's nearest known items.
        groups: The groups, as fitted on known items.
        placed: Each catalogue row's group.
        model: What `blend` learned; None for the other methods.
    """

    history: Path
    catalogue: Path
    known_features: Path
    features: Path
    candidates: Path
    neighbours: Path
    groups: Path
    placed: Path
    model: Path | None
