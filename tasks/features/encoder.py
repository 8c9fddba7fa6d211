"""Learn each column's values from the known items, and encode any items with them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from firstlight.tasks.core.dataset import Attributes, Kind
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.resources import in_parallel
from firstlight.tasks.features import bins, vectors
from firstlight.tasks.features.records import Features
from firstlight.tasks.features.terms import terms_of
from firstlight.tasks.features.text.files import TextModel
from firstlight.tasks.features.text.meaning import Meaning

# Beyond this a column keeps its commonest values. The rest are too rare to link items.
MAX_VALUES_PER_COLUMN = 250_000

_VALUES = pa.schema(
    {
        "column_name": pa.string(),
        "value": pa.large_string(),
        "label": pa.large_string(),
        "known_count": pa.int64(),
        "slot": pa.int64(),
    }
)


@dataclass(frozen=True)
class Encoder:
    """What the known items taught.

    Attributes:
        values: As in Features, with `slot`: which bin or side a value is.
        scales: For a number or date, one row of quantile marks; for a vector, its projection.
        meaning: Only with a sentence encoder, and text for it to read.
    """

    kinds: dict[str, Kind]
    values: pa.Table
    scales: dict[str, list[list[float]]]
    meaning: Meaning | None = None

    def reading_from(self, text_model: str | None) -> Self:
        """Take the fitted sentence encoder from where the user now says that it is, if they do."""
        if text_model is None:
            return self
        if self.meaning is None:
            raise InputError(
                "--text-model is set, but the model was fitted without a sentence encoder. Leave "
                "it out, or fit again."
            )
        found = self.meaning.model.found_at(text_model)
        return replace(self, meaning=replace(self.meaning, model=found))


@dataclass(frozen=True)
class _Encoded:
    counts: sp.csr_array
    numbers: np.ndarray
    vectors: np.ndarray
    unseen_count: int
    is_blank: np.ndarray


def fit_encoder(known: Attributes, text_model: TextModel | None = None) -> Encoder:
    def fit(name: str) -> tuple[pa.Table, np.ndarray]:
        return _fit_column(name, known.kinds[name], known.table[name].combine_chunks())

    fitted = dict(zip(known.kinds, in_parallel(fit, known.kinds), strict=True))
    values = pa.concat_tables([_VALUES.empty_table(), *(table for table, _ in fitted.values())])
    scales = {name: scale.tolist() for name, (_, scale) in fitted.items() if scale.size}
    meaning = Meaning.fit(known, text_model) if text_model else None
    return Encoder(known.kinds, values, scales, meaning)


def encode(encoder: Encoder, items: Attributes) -> tuple[Features, dict[str, int]]:
    """Encode items. Also count, by column, the distinct values that no known item has."""
    runs = pc.run_end_encode(encoder.values["column_name"].combine_chunks())
    starts = [0, *runs.run_ends.to_pylist()]
    spans = {
        name: (starts[at], starts[at + 1] - starts[at])
        for at, name in enumerate(runs.values.to_pylist())
    }

    def encode_column(name: str) -> _Encoded:
        values = encoder.values.slice(*spans.get(name, (0, 0)))
        scale = np.array(encoder.scales.get(name, [[]]))
        return _encode_column(
            encoder.kinds[name], items.table[name].combine_chunks(), values, scale
        )

    columns = in_parallel(encode_column, encoder.kinds)
    nothing = np.zeros((items.table.num_rows, 0), np.float32)

    def owners(widths: list[int]) -> np.ndarray:
        return np.repeat(np.arange(len(columns), dtype=np.int32), np.array(widths, int))

    features = Features(
        counts=sp.hstack([sp.csr_array(nothing), *(c.counts for c in columns)], format="csr"),
        values=encoder.values.drop_columns("slot"),
        value_columns=owners([column.counts.shape[1] for column in columns]),
        kinds=encoder.kinds,
        numbers=np.hstack([nothing, *(column.numbers for column in columns)], dtype=np.float32),
        number_columns=owners([column.numbers.shape[1] for column in columns]),
        vectors=np.hstack([nothing, *(column.vectors for column in columns)]),
        vector_columns=owners([column.vectors.shape[1] for column in columns]),
        is_blank=np.hstack([nothing > 0, *(column.is_blank[:, None] for column in columns)]),
    )
    if meaning := encoder.meaning:
        features = features.with_meanings(meaning.name, meaning.of_items(items))
    unseen = zip(encoder.kinds, (column.unseen_count for column in columns), strict=True)
    return features, {name: count for name, count in unseen if count}


def _fit_column(name: str, kind: Kind, cells: pa.Array) -> tuple[pa.Table, np.ndarray]:
    scale = np.zeros((0, 0))
    if kind in ("number", "date"):
        numbers = cells.to_numpy(zero_copy_only=False)
        marks = bins.marks_of(numbers)
        rows, slots = bins.bins_of(bins.quantiles(numbers, marks))
        terms = pa.array(bins.bin_names(marks, as_dates=kind == "date"))
        scale = marks[None] if len(rows) else scale
    elif kind == "vector":
        scale = vectors.fit_projection(cells)
        rows, slots = vectors.sides_of(vectors.project(cells, scale))
        terms = pa.array(vectors.side_names())
    else:
        rows, occurrences = terms_of(cells, kind)
        terms = occurrences.unique().sort()
        slots = pc.index_in(occurrences, terms).to_numpy()

    owners = _count(rows, slots, (len(cells), len(terms)))
    known_counts = np.bincount(owners.indices, minlength=len(terms))
    commonest = np.argsort(-known_counts, kind="stable")[:MAX_VALUES_PER_COLUMN]
    kept = np.sort(commonest[known_counts[commonest] > 0])
    values = terms.take(kept).cast(pa.string())
    labels = (
        [name] * len(kept) if kind == "flag" else pc.binary_join_element_wise(name, values, ": ")
    )
    columns = [pa.repeat(name, len(kept)), values, labels, known_counts[kept], kept]
    return pa.table(columns, names=_VALUES.names).cast(_VALUES), scale


def _encode_column(kind: Kind, cells: pa.Array, values: pa.Table, scale: np.ndarray) -> _Encoded:
    numbers: np.ndarray = np.zeros((len(cells), 0), np.float32)
    projected = numbers
    unseen_count = 0
    if kind in ("number", "date"):
        marks = scale[0] if scale.size else np.array([np.nan])
        quantiles = bins.quantiles(cells.to_numpy(zero_copy_only=False), marks)
        rows, slots = bins.bins_of(quantiles)
        positions = pc.index_in(slots, values["slot"])
        numbers = quantiles[:, None]
    elif kind == "vector":
        projected = vectors.project(cells, scale.astype(np.float32))
        rows, slots = vectors.sides_of(projected)
        positions = pc.index_in(slots, values["slot"])
    else:
        rows, terms = terms_of(cells, kind)
        positions = pc.index_in(terms, values["value"])
        unseen_count = len(terms.filter(positions.is_null()).unique())
        if kind in ("list", "text"):
            numbers = np.bincount(rows, minlength=len(cells))[:, None]

    is_known = positions.is_valid().to_numpy(zero_copy_only=False)
    counts = _count(rows[is_known], positions.drop_null().to_numpy(), (len(cells), len(values)))
    # A flag that is off has no term, but is no blank.
    is_blank = (
        np.asarray(cells.is_null())
        if kind == "flag"
        else np.bincount(rows, minlength=len(cells)) == 0
    )
    return _Encoded(counts, numbers, projected, unseen_count, is_blank)


def _count(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sp.csr_array:
    places = (rows.astype(np.int32), columns.astype(np.int32))
    return sp.csr_array((np.ones(len(rows), np.float32), places), shape=shape)
