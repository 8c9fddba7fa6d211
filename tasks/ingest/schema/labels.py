"""Tidy the values of categories and lists, working on each distinct spelling once."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.tasks.ingest.schema.cells import Columns, present, trimmed, unstacked
from firstlight.tasks.ingest.schema.names import holds_codes

_TEXT = pa.large_string()
_SPELLINGS = pa.schema({"key": _TEXT, "label": _TEXT})


@dataclass(frozen=True)
class _Occurrences:
    """The values of several columns of lists, laid end to end.

    Attributes:
        cells, codes: For each occurrence, its cell and its position in `spellings`.
        spellings: Each column's distinct spellings, null for one such as "n/a".
        keys: What the spellings of one value in one column share.
    """

    cells: np.ndarray
    codes: np.ndarray
    spellings: pa.Array
    keys: pa.Array

    @classmethod
    def of(cls, lists: Mapping[str, pa.Array]) -> Self:
        whole = pa.concat_arrays([each.cast(pa.list_(_TEXT)) for each in lists.values()])
        cells = pc.list_parent_indices(whole).to_numpy()
        coded = pc.dictionary_encode(whole.flatten(), null_encoding="encode")
        owners = cells // max(len(whole) // len(lists), 1)
        pairs = pc.dictionary_encode(pa.array(owners << 32 | coded.indices.to_numpy()))
        distinct = pairs.dictionary.to_numpy()
        owners = distinct >> 32
        spellings = present(trimmed(coded.dictionary)).take(distinct & 0xFFFFFFFF)

        are_codes = np.array([holds_codes(name) for name in lists])[owners]
        keys = pc.if_else(are_codes, spellings, pc.utf8_lower(pc.utf8_normalize(spellings, "NFKC")))
        keys = pc.coalesce(trimmed(pc.utf8_rtrim(keys, ".")), keys)
        names = pa.array(list(lists), _TEXT).take(owners)
        keys = pc.binary_join_element_wise(names, keys, pa.scalar("\x1f", _TEXT))
        return cls(cells, pairs.indices.to_numpy(), spellings, keys)


def usual_spellings(lists: Mapping[str, pa.Array]) -> pa.Table:
    """Return each value's `key`, and the `label` by which most of these rows spell it."""
    if not lists:
        return _SPELLINGS.empty_table()
    found = _Occurrences.of(lists)
    counts = np.bincount(found.codes, minlength=len(found.keys))
    table = pa.table({"key": found.keys, "label": found.spellings, "count": counts}).drop_null()
    table = table.group_by(["key", "label"], use_threads=False).aggregate([("count", "sum")])
    table = table.sort_by(
        [("key", "ascending"), ("count_sum", "descending"), ("label", "ascending")]
    )
    firsts = pc.index_in(table["key"].unique(), table["key"].combine_chunks())
    return table.select(_SPELLINGS.names).take(firsts)


def tidy_labels(lists: Mapping[str, pa.Array], usual: pa.Table) -> Columns:
    """Drop placeholders such as "n/a", and spell "Red" and "red." as most known items do.

    Returns:
        Sorted lists of distinct values, null in place of an empty one.
    """
    if not lists:
        return {}
    found = _Occurrences.of(lists)
    # For a few rows, this spares making a hash table of every known value.
    usual = usual.filter(pc.is_in(usual["key"], found.keys))
    known = usual["label"].take(pc.index_in(found.keys, usual["key"].combine_chunks()))
    labels = pc.coalesce(known.combine_chunks(), found.spellings)
    ordered = labels.unique().drop_null().sort()
    ranks = pc.index_in(labels, ordered).fill_null(-1).to_numpy()[found.codes]

    pairs = np.sort((found.cells << 32 | ranks)[ranks >= 0])
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    offsets = np.searchsorted(pairs >> 32, np.arange(sum(map(len, lists.values())) + 1))
    values = ordered.take(pairs & 0xFFFFFFFF).cast(pa.string())
    tidy = pa.ListArray.from_arrays(offsets, values, mask=pa.array(np.diff(offsets) == 0))
    return unstacked(tidy, list(lists))
