"""Tie the rows of one product together: its sizes and colours, its images, its translations."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.tasks.ingest.schema import roles
from firstlight.tasks.ingest.schema.cells import (
    Columns,
    as_ids,
    as_text,
    is_filled,
    is_list,
    present,
    sizes_of,
)
from firstlight.tasks.ingest.schema.names import is_named, title_column

# These hold the id of another row, where that row is in the table.
_POINTER = (
    r"((item|product|post)_)?(parent|master)(_(item|product))?(_?(id|sku|code|key|asin|number))?"
    r"|variant_of"
)
# These hold a key that the variants share.
_GROUP = r"(g_)?item_?group_?id|((product|url)_)?handle(_id)?|product_slug|base_(product_id|sku)"
# These are a product's key only beside the id of a variant.
_PRODUCT = r"(product|style)_?(id|code|no|number)(_non_editable)?"
_VARIANT = r"(variant|variation)_.*|(.*_)?(sku|barcode|gtin|ean|upc)"
_OWN = _VARIANT + r"|isbn_?\d*|id"
# Other names could also be those of a parent category, or of an author's handle.
_SURE = r"(g_)?item_?group_?id|variant_of|(parent|master)_?(sku|asin|(item|product)_?id)"
_TAIL = r"(?s)\s*[-\x{2013}/|,(].*"
_STARTS = (r"(?s)^(\S+)\s.*", r"(?s)^(\S+\s+\S+)\s.*")
_MOST_VARIANTS = 100


@dataclass(frozen=True)
class Families:
    """Which rows belong together.

    Attributes:
        keys: Each row's product, null for a row that stands alone.
        heads: The row that describes each row's product: the parent, or else the fullest.
        is_heir: Whether a row leaves it to its head to describe it.
        fixed: The columns of the id and of the key.
    """

    keys: pa.Array
    heads: np.ndarray
    is_heir: np.ndarray
    fixed: tuple[str, ...]

    def inherited(self, columns: Columns) -> Columns:
        """Fill the heirs' blanks, but for the columns that tell one variant from another."""
        own_rows = np.arange(len(self.heads))
        return {
            name: cells
            if name in self.fixed or is_named(name, _OWN)
            else cells.take(np.where(self.is_heir & ~_has_value(cells), self.heads, own_rows))
            for name, cells in columns.items()
        }


def may_name_products(name: str) -> bool:
    return is_named(name, _GROUP, _PRODUCT)


def is_product_key(id_column: str, others: list[str]) -> bool:
    """Tell an id that a product's variants share, so that they are rows of one item."""
    has_variants = any(is_named(name, _VARIANT) for name in others)
    return is_named(id_column, _GROUP) or (is_named(id_column, _PRODUCT, _POINTER) and has_variants)


def find_parent_column(columns: Columns, id_column: str, is_sold: np.ndarray) -> str | None:
    """Find the column by its name, and pass it over if the rows that it joins are unlike.

    Args:
        is_sold: The rows that the log names. Only their products are evidence.
    """
    is_variant_id = is_named(id_column, _VARIANT)
    patterns = [_POINTER, _GROUP, *([_PRODUCT] if is_variant_id or title_column(columns) else [])]
    names = (name for pattern in patterns for name in columns if is_named(name, pattern))
    for name in names:
        if name == id_column or is_list(columns[name]):
            continue
        is_sure = is_named(name, _SURE) or (is_variant_id and is_named(name, "product_?id"))
        if is_sure or _are_variants(find_families(columns, id_column, name), columns, is_sold):
            return name
    return None


def find_families(columns: Columns, id_column: str, parent_column: str) -> Families:
    keys = present(as_ids(columns[parent_column]))
    rows = np.arange(len(keys))
    title = title_column(columns)
    is_titled = is_filled(columns[title]) if title else np.zeros(len(keys), bool)
    parents = np.full(len(keys), -1)
    if is_named(parent_column, _POINTER):
        keys = pc.if_else(pc.equal(keys, "0"), None, keys)
        parents = _pointed_rows(keys, columns, id_column, parent_column)
        # A parent has no key of its own, so it takes the one by which it is named.
        namers = rows.copy()
        namers[parents[parents >= 0]] = rows[parents >= 0]
        keys = pc.coalesce(keys, keys.take(namers)).take(np.where(parents >= 0, parents, rows))
    elif title and is_filled(keys)[is_titled].all():
        # Some exports write the key only on a product's first row, as they do its title.
        above = np.maximum.accumulate(np.where(is_titled, rows, 0))
        continues = ~is_titled & (fullness(columns) > 1) & is_titled[above]
        keys = pc.coalesce(keys, keys.take(np.where(continues, above, rows)))

    ids = as_text(columns[id_column])
    ranking = {
        "is_parent": np.isin(rows, parents),
        "is_titled": is_titled,
        "has_id": is_filled(ids),
        "fullness": fullness(columns),
    }
    sort_keys = [*((name, "descending") for name in ranking), ("id", "ascending")]
    order = pc.sort_indices(pa.table({**ranking, "id": ids}), sort_keys).to_numpy()
    firsts = pc.index_in(keys, keys.take(order), skip_nulls=True).fill_null(-1).to_numpy()
    heads = np.where(firsts >= 0, order[firsts].astype(np.int64), rows)
    # A sibling with a title of its own is whole, and its blanks are meant.
    is_heir = (parents >= 0) | ~is_titled
    return Families(keys, heads, is_heir, (id_column, parent_column))


def fullness(columns: Mapping[str, pa.Array]) -> np.ndarray:
    """Count each row's filled cells."""
    return np.asarray(sum(is_filled(cells).astype(np.int32) for cells in columns.values()))


def _has_value(cells: pa.Array) -> np.ndarray:
    if is_list(cells):
        return sizes_of(cells) > 0
    return is_filled(cells)


def _pointed_rows(keys: pa.Array, columns: Columns, id_column: str, own: str) -> np.ndarray:
    """Return the row that each key names, or -1, by whichever column of ids holds most keys."""

    def rows_in(name: str, wanted: pa.Array) -> pa.Array:
        return pc.index_in(wanted, as_ids(columns[name]), skip_nulls=True)

    others = [name for name in columns if name != own and roles.CATALOGUE_ID.fitting([name])]
    found = min(
        (rows_in(name, keys) for name in [id_column, *others]), key=lambda rows: rows.null_count
    )
    # A parent that has no code of its own is written as id:40.
    for name in roles.same_named("id", list(columns)):
        numbers = pc.struct_field(pc.extract_regex(keys, r"^id:(?P<id>.+)$"), "id")
        found = pc.coalesce(found, rows_in(name, numbers))
    return np.asarray(found.fill_null(-1).to_numpy())


def _are_variants(families: Families, columns: Columns, is_sold: np.ndarray) -> bool:
    heads = families.heads
    is_evidence = np.isin(heads, heads[is_sold]) & (heads != np.arange(len(heads)))
    if not is_evidence.any():
        return True
    if title := title_column(columns):
        # Variants have one title, or none, or titles that begin alike, as in "Hoodie - Red".
        stems = pc.replace_substring_regex(pc.utf8_lower(as_text(columns[title])), _TAIL, "")
        one, two = (pc.replace_substring_regex(stems, start, r"\1") for start in _STARTS)
        is_alike = pc.or_(pc.equal(one, two.take(heads)), pc.equal(two, two.take(heads))).fill_null(
            True
        )
        if pc.mean(is_alike.filter(is_evidence)).as_py() < 0.5:
            return False
    sizes = np.bincount(heads[is_evidence])
    return bool(np.median(sizes[sizes > 0]) < _MOST_VARIANTS)
