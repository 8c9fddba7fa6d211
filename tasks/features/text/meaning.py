"""Join each item's text columns, and turn the result into one vector: its meaning."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.tasks.core.dataset import Attributes
from firstlight.tasks.core.resources import blocks
from firstlight.tasks.features import vectors
from firstlight.tasks.features.records import Features
from firstlight.tasks.features.text.cache import text_vectors
from firstlight.tasks.features.text.files import EXAMPLE, TextModel

# More than the usual encoders read. It bounds the work on a cell that holds a whole book.
_LONGEST_TEXT = 32_000
_BLOCK_ITEMS = 4096
# From this share of what the columns explain, text is said to carry the model.
_CARRYING_SHARE = 0.5


@dataclass(frozen=True)
class Meaning:
    """How text becomes a vector column.

    Attributes:
        name: What that column is called, which no column of the catalogue is.
        columns: The text columns, in the order in which they are joined.
        projection: Onto the known items' principal directions, as for any vector column.
    """

    model: TextModel
    name: str
    columns: list[str]
    projection: np.ndarray

    @classmethod
    def fit(cls, known: Attributes, model: TextModel) -> Self | None:
        """Return None if no known item has any text."""

        def usual_length(name: str) -> float:
            return pc.mean(pc.utf8_length(known.table[name])).as_py() or np.inf

        # The shortest come first, so that the encoder's limit cuts a description and not a title.
        columns = sorted([*_text_columns(known.kinds), *known.unlearned_texts], key=usual_length)
        texts = joined_texts(known.table, columns).drop_null()
        if not len(texts):
            return None
        name = "meaning of the text"
        while name in known.kinds:
            name += "'"
        # All of them, so that the long wait is a single one.
        return cls(model, name, columns, vectors.fit_axes(text_vectors(model, texts.to_pylist())))

    def of_items(self, items: Attributes) -> np.ndarray:
        """Return (n_items, n_directions) rows of unit length; zeros for an item without text."""
        texts = joined_texts(items.table, self.columns)
        meanings = np.zeros((len(texts), len(self.projection) - 1), np.float32)
        if len(rows := np.flatnonzero(np.asarray(texts.is_valid()))):
            encoded = text_vectors(self.model, texts.drop_null().to_pylist())
            for block in blocks(len(rows), _BLOCK_ITEMS):
                # In double precision, so that no result shows how many rows were multiplied.
                meanings[rows[block]] = vectors.onto_axes(
                    encoded[block].astype(np.float64), self.projection
                )
        return meanings


def joined_texts(table: pa.Table, columns: list[str]) -> pa.Array:
    """Return each row's cells as one text, or null if they are all blank.

    >>> table = pa.table({"title": ["Tea", None, None], "about": ["Green,  mild", "Red", " "]})
    >>> joined_texts(table, ["title", "about"]).to_pylist()
    ['Tea Green, mild', 'Red', None]
    """
    cells = [table[name].combine_chunks().cast(pa.large_string()).fill_null("") for name in columns]
    if not cells:
        return pa.nulls(table.num_rows, pa.large_string())
    joined = pc.binary_join_element_wise(*cells, pa.scalar(" ", pa.large_string()))
    joined = pc.utf8_trim_whitespace(pc.replace_substring_regex(joined, r"\s+", " "))
    return pc.if_else(pc.equal(joined, ""), None, pc.utf8_slice_codeunits(joined, 0, _LONGEST_TEXT))


def text_notes(column_worth: Mapping[str, float], features: Features) -> list[str]:
    """Say how far the encoder is trusted, or suggest one where text carries the model."""
    if not column_worth:
        return []
    if features.n_meaning_axes:
        share = column_worth[list(features.kinds)[-1]]
        return [f"The text's meaning accounts for {share:.0%} of what the columns explain."]
    share = sum(column_worth[name] for name in _text_columns(features.kinds))
    note = (
        f"Text accounts for {share:.0%} of what the columns explain, and is matched only word for "
        f"word. A sentence encoder may do better: try --text-model '{EXAMPLE}'."
    )
    return [note] if share >= _CARRYING_SHARE else []


def _text_columns(kinds: Mapping[str, str]) -> list[str]:
    return [name for name, kind in kinds.items() if kind == "text"]
