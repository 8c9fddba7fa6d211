"""Make one row of the several that a table has for an id."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.tasks.ingest.schema.cells import Columns, as_text, is_filled
from firstlight.tasks.ingest.schema.names import is_named, title_column
from firstlight.tasks.ingest.schema.variants import fullness

_LOCALE = r"(id_)?(locale|lang|language)(_(code|id|iso))?|store_?view(_code)?"


def continued_ids(ids: pa.Array, columns: Columns) -> pa.Array:
    """Give the id of the row above to a row that has neither id nor title, and little else."""
    title = title_column(columns)
    if not title or not ids.null_count:
        return ids
    rows, filled = np.arange(len(ids)), fullness(columns)
    above = np.maximum.accumulate(np.where(is_filled(ids), rows, 0))
    continues = (
        ~is_filled(ids) & ~is_filled(columns[title]) & (filled > 0) & (filled < filled[above] / 2)
    )
    return ids.take(np.where(continues, above, rows))


def locale_column(ids: pa.Array, columns: Columns) -> str | None:
    """Return the column that tells an id's rows apart as translations."""
    for name, cells in columns.items():
        if is_named(name, _LOCALE):
            pairs = pa.table({"id": ids, "locale": as_text(cells)})
            if pairs.group_by(["id", "locale"]).aggregate([]).num_rows == len(ids):
                return name
    return None


def merge_repeats(
    ids: pa.Array, columns: Columns, may_differ: np.ndarray, locale: str | None
) -> tuple[np.ndarray, Columns, np.ndarray]:
    """Let the fullest row of an id speak for it, and the others fill its blanks.

    Args:
        may_differ: The rows that may contradict the one that speaks.
        locale: A column of languages. The default one speaks, or else the commonest.

    Returns:
        For each id its first row, and its cells. Then (n_conflicts, 2): pairs of rows that differ.
    """
    firsts = pc.index_in(ids, ids).to_numpy()
    kept = np.unique(firsts)
    repeated = np.flatnonzero(np.bincount(firsts)[firsts] > 1)
    texts = {name: as_text(columns[name].take(repeated)) for name in sorted(columns)}
    keys = [firsts[repeated], may_differ[repeated]]
    if locale:
        keys += _locale_order(columns[locale], repeated)
    # The cells themselves break ties, so that the rows' order decides nothing.
    keys += [-fullness(texts), *texts.values()]
    table = pa.table(keys, [str(position) for position in range(len(keys))])
    order = pc.sort_indices(table, [(name, "ascending") for name in table.column_names]).to_numpy()
    repeated = repeated[order]
    starts = np.flatnonzero(np.diff(firsts[repeated], prepend=-1))
    sizes = np.diff(starts, append=len(repeated))
    places = np.searchsorted(kept, firsts[repeated[starts]])

    merged, conflicts = {}, [np.zeros((0, 2), np.int64)]
    for name, cells in columns.items():
        own = texts[name].take(order)
        filled = np.where(is_filled(own), np.arange(len(own)), len(own))
        speakers = np.minimum(np.minimum.reduceat(filled, starts), starts + sizes - 1)
        rows = kept.copy()
        rows[places] = repeated[speakers]
        merged[name] = cells.take(rows)
        speakers = np.repeat(speakers, sizes)
        differs = pc.not_equal(own, own.take(speakers)).fill_null(False).to_numpy(False)
        differs = differs & ~may_differ[repeated]
        conflicts.append(np.column_stack([repeated[speakers[differs]], repeated[differs]]))
    return kept, merged, np.unique(np.sort(np.concatenate(conflicts)), axis=0)


def _locale_order(cells: pa.Array, rows: np.ndarray) -> list[np.ndarray]:
    locales = pc.utf8_lower(as_text(cells))
    codes = pc.index_in(locales, locales).to_numpy()
    own = locales.take(rows)
    is_default = pc.is_in(own, pa.array([None, "default", "admin"])).to_numpy(False)
    is_english = pc.starts_with(own, "en").fill_null(False).to_numpy(False)
    return [~is_default, -np.bincount(codes)[codes[rows]], ~is_english, own]
