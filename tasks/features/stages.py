"""The features stages."""

from pathlib import Path

from firstlight.tasks.cache.stage import stage
from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Attributes
from firstlight.tasks.core.summary import write_summary
from firstlight.tasks.features.encoder import Encoder, encode, fit_encoder


@stage
def fit_features(out: Path, known: Path) -> None:
    """Learn the attribute values of the known items, and encode those items."""
    attributes = store.load(Attributes, known)
    encoder = fit_encoder(attributes)
    store.save(encoder, out / "encoder")
    store.save(encode(encoder, attributes)[0], out / "features")


@stage
def encode_items(out: Path, encoder: Path, attributes: Path) -> None:
    """Encode the whole catalogue with the known items' values."""
    features, unseen = encode(store.load(Encoder, encoder), store.load(Attributes, attributes))
    store.save(features, out)
    by_column = ", ".join(f"{count:,} in {name}" for name, count in unseen.items())
    counts = {"attribute_values": len(features.values), "unseen_values": sum(unseen.values())}
    notes = [f"Values that no known item has are ignored: {by_column}."] if unseen else []
    write_summary(out, counts, notes)
