"""The order of the stages that fit a model. The flows and `Recommender` share this wiring."""

from dataclasses import dataclass
from pathlib import Path

from firstlight.tasks.cache.stage import together
from firstlight.tasks.features.stages import encode_items, fit_features
from firstlight.tasks.features.text.files import TextModel
from firstlight.tasks.groups.mining.stages import mine_rules
from firstlight.tasks.groups.partition.stages import partition_items
from firstlight.tasks.groups.stages import fit_groups, place_items
from firstlight.tasks.models.registry import METHODS
from firstlight.tasks.models.settings import FitSettings
from firstlight.tasks.models.sources import Sources
from firstlight.tasks.models.stages import fit_model, gather_known
from firstlight.tasks.similarity.stages import find_known_neighbours, find_neighbours


@dataclass(frozen=True)
class ModelFolders:
    """All that is fitted, in the cache or in a saved model.

    Attributes:
        encoder: The Encoder, which turns attributes into features.
        known: The KnownItems.
        model: What the method learned, with the summary of its findings.
    """

    encoder: Path
    known: Path
    model: Path


@dataclass(frozen=True)
class CatalogueFolders:
    """Today's catalogue as a model sees it: each row's features, nearest known items and group."""

    features: Path
    neighbours: Path
    placed: Path


def fit_known_items(split: Path, settings: FitSettings) -> ModelFolders:
    """Fit everything. A change among the new items alone repeats nothing but the gathering."""
    history = split / "history"
    source = settings.text_model if settings.method == "blend" else None
    text_model = TextModel.named(source) if source else None

    def mine() -> tuple[Path, Path]:
        rules = mine_rules(history, settings)
        return rules, partition_items(rules, settings)

    mined, encoded = together(mine, lambda: fit_features(split / "known", text_model))
    rules, parts = mined
    features = encoded / "features"
    groups, neighbours = together(
        lambda: fit_groups(history, features, rules, parts, settings),
        lambda: find_known_neighbours(features, settings, METHODS[settings.method].interrelated),
    )
    known = gather_known(split / "catalogue", features, rules, groups, neighbours)
    return ModelFolders(encoded / "encoder", known, fit_model(history, known, settings))


def describe_catalogue(split: Path, model: ModelFolders, settings: FitSettings) -> CatalogueFolders:
    """Describe every item in the model's terms. This fits nothing."""
    known, catalogue = model.known, split / "catalogue"
    known_ids, interrelated = known / "items.parquet", METHODS[settings.method].interrelated
    features = encode_items(model.encoder, split / "attributes", settings.text_model)
    neighbours, placed = together(
        lambda: find_neighbours(
            known_ids, known / "features", known / "neighbours", features, catalogue, interrelated
        ),
        lambda: place_items(
            known_ids, known / "groups", split / "history", features, catalogue, settings
        ),
    )
    return CatalogueFolders(features, neighbours, placed)


def sources_of(
    split: Path, model: ModelFolders, described: CatalogueFolders, chosen: Path
) -> Sources:
    return Sources(
        known=model.known,
        model=model.model,
        split=split,
        features=described.features,
        candidates=chosen / "candidates.npy",
        neighbours=described.neighbours,
        placed=described.placed,
    )
