"""The features stages."""

from pathlib import Path

from firstlight.tasks.cache.stage import stage
from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Attributes
from firstlight.tasks.core.summary import write_summary
from firstlight.tasks.features.encoder import Encoder, encode, fit_encoder
from firstlight.tasks.features.text.files import TextModel
from firstlight.tasks.ingest.schema.roles import listed


@stage
def fit_features(out: Path, known: Path, text_model: TextModel | None = None) -> None:
    """Learn the attribute values of the known items, and encode those items."""
    attributes = store.load(Attributes, known)
    encoder = fit_encoder(attributes, text_model)
    store.save(encoder, out / "encoder")
    store.save(encode(encoder, attributes)[0], out / "features")
    if text_model:
        note = (
            f"{text_model.source} reads the meaning of {listed(encoder.meaning.columns, 12)}."
            if encoder.meaning
            else "--text-model has no effect, since no known item has text. --kinds can make a "
            "column text."
        )
        write_summary(out, {}, [note])


@stage
def encode_items(out: Path, encoder: Path, attributes: Path, text_model: str | None = None) -> None:
    """Encode the whole catalogue with the known items' values."""
    fitted = store.load(Encoder, encoder)
    fitted = fitted.reading_from(text_model) if fitted.meaning else fitted
    features, unseen = encode(fitted, store.load(Attributes, attributes))
    store.save(features, out)
    by_column = ", ".join(f"{count:,} in {name}" for name, count in unseen.items())
    counts = {"attribute_values": len(features.values), "unseen_values": sum(unseen.values())}
    notes = [f"Values that no known item has are ignored: {by_column}."] if unseen else []
    write_summary(out, counts, notes)
