"""Tidy the values of categories and lists, working on each distinct spelling once."""

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.sql import read_sql


def tidy_labels(
    db: duckdb.DuckDBPyConnection, lists: pa.ChunkedArray, is_known: np.ndarray, *, are_codes: bool
) -> tuple[pa.Array, int]:
    """Drop placeholders such as "n/a", and spell "Red" and "red." as most known items do.

    Args:
        lists: Each item's values.
        are_codes: Whether case tells values apart.

    Returns:
        Sorted lists of distinct values, null in place of an empty one; and the number of values.
    """
    whole = lists.combine_chunks()
    rows = pc.list_parent_indices(whole).to_numpy()
    coded = pc.dictionary_encode(pc.list_flatten(whole), null_encoding="encode")
    codes, size = coded.indices.to_numpy(), len(coded.dictionary)
    key = (
        coded.dictionary
        if are_codes
        else pc.utf8_lower(pc.utf8_normalize(coded.dictionary, "NFKC"))
    )
    spellings = {
        "position": np.arange(size),
        "spelling": coded.dictionary,
        "key": key,
        "known_count": np.bincount(codes[is_known[rows]], minlength=size),
    }
    db.register("spellings", pa.table(spellings))
    found = db.sql(read_sql("ingest/usual_spellings")).to_arrow_table()
    labels = pc.dictionary_encode(found["label"].combine_chunks())
    label_of = np.full(size, -1)
    label_of[found["position"].to_numpy()] = labels.indices.to_numpy()

    pairs = np.sort((rows << 32 | label_of[codes])[label_of[codes] >= 0])
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    offsets = np.searchsorted(pairs >> 32, np.arange(len(whole) + 1))
    values = labels.dictionary.take(pairs & 0xFFFFFFFF)
    tidy = pa.ListArray.from_arrays(offsets, values, mask=pa.array(np.diff(offsets) == 0))
    return tidy, len(labels.dictionary)
