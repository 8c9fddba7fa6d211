"""Attributes that a catalogue holds without a column of their own."""

import re
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.tasks.ingest.schema.kinds import TITLE, is_named

YEAR_IN_TITLE = r"\s*\((?P<year>(?:1[5-9]|20)\d\d)(?:[-\x{2013}]\d{0,4})?\)$"

_SHORTEST_VECTOR = 16


def with_year_from_title(cells: pa.Table, is_known: np.ndarray) -> pa.Table:
    """Make a column of the year in titles such as "Heat (1995)", unless there is one."""
    if any(is_named(name, "(.*_)?year(_.*)?") for name in cells.column_names):
        return cells
    for name in cells.column_names:
        if is_named(name, TITLE) and pa.types.is_string(cells[name].type):
            years = pc.struct_field(pc.extract_regex(cells[name], YEAR_IN_TITLE), "year")
            if pc.is_valid(years).to_numpy()[is_known].mean() >= 0.5:
                return cells.append_column("year", years.cast(pa.int64()))
    return cells


def with_vectors_joined(cells: pa.Table) -> pa.Table:
    """Join an embedding that was saved as the columns `e0`, `e1`... into the one column `e`."""
    families: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for name in cells.column_names:
        if match := re.fullmatch(r"(.*?)[_ ]?(\d{1,5})", name):
            families[match[1] or "vector"].append((int(match[2]), name))
    for stem, members in families.items():
        if len(members) < _SHORTEST_VECTOR or stem.lower() in map(str.lower, cells.column_names):
            continue
        names = [name for _, name in sorted(members)]
        try:
            numbers = np.column_stack([cells[name].cast(pa.float32()).to_numpy() for name in names])
        except pa.ArrowException:
            continue
        # Whole numbers are flags or codes, each with a meaning of its own.
        if (np.floor(numbers) < numbers).any():
            vectors = pa.ListArray.from_arrays(
                np.arange(len(numbers) + 1) * len(names),
                numbers.ravel(),
                mask=pa.array(np.isnan(numbers).all(axis=1)),
            )
            cells = cells.drop_columns(names).append_column(stem, vectors)
    return cells
