"""The published Parquet files."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Catalogue
from firstlight.tasks.core.resources import in_parallel
from firstlight.tasks.outputs.tables.rows import (
    Names,
    audience_rows,
    default_list_rows,
    recommendation_rows,
    similar_item_rows,
)
from firstlight.tasks.outputs.tables.run_ids import (
    TABLES_WITH_RUN_ID,
    placeholder_options,
    with_placeholder,
)
from firstlight.tasks.outputs.tables.sources import ExportSources
from firstlight.tasks.ranking.records import Audiences, CodedReasons, Constraints, Lists
from firstlight.tasks.similarity.records import Neighbours

RESULT_TABLES = (
    "recommendations",
    "audiences",
    "similar_items",
    "item_groups",
    "groups",
    "rules",
    "default_list",
)


def write_files(sources: ExportSources, out: Path) -> dict[str, int]:
    """Write each of `RESULT_TABLES`, and return the number of rows in the ranked ones."""
    catalogue = store.load(Catalogue, sources.split / "catalogue")
    names = Names.of(
        read_parquet(sources.split / "users.parquet")["user_id"],
        catalogue.items,
        catalogue.items["item_id"].take(np.load(sources.chosen / "candidates.npy")),
    )
    known_ids = read_parquet(sources.known / "items.parquet")["item_id"].combine_chunks()
    constraints = store.load(Constraints, sources.constraints)
    audiences = store.load(Audiences, sources.audiences / "audiences")
    lists = store.load(Lists, sources.ranked / "lists")
    tables = (
        chain(recommendation_rows(lists, constraints.is_control, names), _newcomers_rows(sources)),
        audience_rows(audiences, store.load(CodedReasons, sources.audiences / "reasons"), names),
        similar_item_rows(
            store.load(Neighbours, sources.similar), names.items, constraints.hidden_rows, names
        ),
        [_item_groups(read_parquet(sources.numbered / "item_groups.parquet"), catalogue)],
        [read_parquet(sources.numbered / "groups.parquet").sort_by("group_id")],
        [_rules(read_parquet(sources.known / "rules.parquet"), known_ids)],
        default_list_rows(store.load(Lists, sources.default_list), names),
    )
    paths = [out / f"{name}.parquet" for name in RESULT_TABLES]
    rows = in_parallel(lambda job: write_parts(*job), zip(tables, paths, strict=True))
    return {"recommendations": rows[0], "audience_rows": rows[1]}


def read_parquet(path: Path) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return file.read()


def write_parts(tables: Iterable[pa.Table], path: Path) -> int:
    has_run_id = path.stem in TABLES_WITH_RUN_ID
    parts = map(with_placeholder, tables) if has_run_id else iter(tables)
    first = next(parts)
    options = placeholder_options(first.column_names) if has_run_id else {}
    repetitive = [name for name in first.column_names if name.endswith(("_id", "rank", "arm"))]
    with pq.ParquetWriter(path, first.schema, use_dictionary=repetitive, **options) as writer:
        writer.write_table(first)
        for part in parts:
            writer.write_table(part.cast(first.schema))
    return int(pq.read_metadata(path).num_rows)


def _newcomers_rows(sources: ExportSources) -> Iterator[pa.Table]:
    if sources.newcomers:
        with pq.ParquetFile(sources.newcomers / "lists.parquet") as file:
            yield from map(file.read_row_group, range(file.num_row_groups))


def _item_groups(placed: pa.Table, catalogue: Catalogue) -> pa.Table:
    return pa.table(
        {
            "item_id": catalogue.items["item_id"],
            "group_id": placed["group_id"],
            "similarity": placed["similarity"],
            "is_new": catalogue.is_new,
            "connectivity": placed["connectivity"],
        }
    )


def _rules(rules: pa.Table, known_ids: pa.Array) -> pa.Table:
    for side in ("antecedents", "consequents"):
        rows = rules[side].combine_chunks()
        item_ids = pa.ListArray.from_arrays(rows.offsets, known_ids.take(rows.values))
        rules = rules.set_column(rules.column_names.index(side), side, item_ids)
    return rules
