"""The published Parquet files, where integer rows become ids and sentences."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Catalogue
from firstlight.tasks.core.resources import blocks, in_parallel
from firstlight.tasks.models.base import TITLE
from firstlight.tasks.outputs.tables.run_ids import (
    TABLES_WITH_RUN_ID,
    placeholder_options,
    with_placeholder,
)
from firstlight.tasks.outputs.tables.sources import ExportSources
from firstlight.tasks.ranking.records import Audiences, CodedReasons, Constraints, Lists
from firstlight.tasks.similarity.records import Neighbours

# Text is made for this many rows at a time, which bounds memory however many users there are.
_ROW_GROUP = 2**18

RESULT_TABLES = (
    "recommendations",
    "audiences",
    "similar_items",
    "item_groups",
    "groups",
    "rules",
    "default_list",
)


@dataclass(frozen=True)
class _Names:
    """Ids and titles, by each kind of row."""

    users: pa.Array
    items: pa.Array
    candidates: pa.Array
    known: pa.Array
    titles: pa.Array


def write_files(sources: ExportSources, out: Path) -> dict[str, int]:
    """Write each of `RESULT_TABLES`, and return the number of rows in the ranked ones."""
    catalogue = store.load(Catalogue, sources.split / "catalogue")
    item_ids, titles = (catalogue.items[name].combine_chunks() for name in ("item_id", "title"))
    names = _Names(
        users=read_parquet(sources.split / "users.parquet")["user_id"].combine_chunks(),
        items=item_ids,
        candidates=item_ids.take(np.load(sources.chosen / "candidates.npy")),
        known=read_parquet(sources.known / "items.parquet")["item_id"].combine_chunks(),
        titles=titles,
    )
    constraints = store.load(Constraints, sources.constraints)
    audiences = store.load(Audiences, sources.audiences / "audiences")
    tables = (
        _recommendations(store.load(Lists, sources.ranked / "lists"), constraints, names),
        _audiences(audiences, store.load(CodedReasons, sources.audiences / "reasons"), names),
        _similar_items(store.load(Neighbours, sources.similar), constraints, names),
        [_item_groups(read_parquet(sources.numbered / "item_groups.parquet"), catalogue)],
        [read_parquet(sources.numbered / "groups.parquet").sort_by("group_id")],
        [_rules(read_parquet(sources.known / "rules.parquet"), names)],
        _default_list(store.load(Lists, sources.default_list), names),
    )
    paths = [out / f"{name}.parquet" for name in RESULT_TABLES]
    rows = in_parallel(lambda job: _write(*job), zip(tables, paths, strict=True))
    return {"recommendations": rows[0], "audience_rows": rows[1]}


def read_parquet(path: Path) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return file.read()


def _write(tables: Iterable[pa.Table], path: Path) -> int:
    has_run_id = path.stem in TABLES_WITH_RUN_ID
    parts = map(with_placeholder, tables) if has_run_id else iter(tables)
    first = next(parts)
    options = placeholder_options(first.column_names) if has_run_id else {}
    repetitive = [name for name in first.column_names if name.endswith(("_id", "rank", "arm"))]
    with pq.ParquetWriter(path, first.schema, use_dictionary=repetitive, **options) as writer:
        writer.write_table(first)
        for part in parts:
            writer.write_table(part)
    return int(pq.read_metadata(path).num_rows)


def _filled(padded: np.ndarray) -> Iterator[tuple[np.ndarray, pa.Array, np.ndarray]]:
    """Yield the row, the rank and the flat position of entries that are not -1, in parts.

    There is always a part, so that an empty file still has its columns.
    """
    n_rows, width = len(padded), max(padded.shape[1], 1)
    for block in blocks(n_rows, max(_ROW_GROUP // width, 1)) or [slice(0, 0)]:
        positions = block.start * width + np.flatnonzero(padded[block] >= 0)
        rows, slots = np.divmod(positions, width)
        yield rows, pa.array(slots + 1, pa.int32()), positions


def _reason_columns(
    reasons: Lists | CodedReasons, names: _Names
) -> Callable[[np.ndarray], dict[str, pa.Array]]:
    """Return what makes `because_item_id` and `reason` for some flat positions."""
    halves = [sentence.partition(TITLE) for sentence in reasons.sentences]
    starts, ends = (pa.array([each[part] for each in halves], pa.string()) for part in (0, 2))
    names_item = np.array([bool(each[1]) for each in halves], bool)

    def columns(at: np.ndarray) -> dict[str, pa.Array]:
        because, codes = reasons.because_rows.take(at), reasons.sentence_codes.take(at)
        titles = names.titles.take(pa.array(because, mask=(because < 0) | ~names_item[codes]))
        return {
            "because_item_id": names.items.take(pa.array(because, mask=because < 0)),
            "reason": pc.binary_join_element_wise(
                starts.take(codes), titles, ends.take(codes), "", null_handling="replace"
            ),
        }

    return columns


def _recommendations(lists: Lists, constraints: Constraints, names: _Names) -> Iterator[pa.Table]:
    reason_columns = _reason_columns(lists, names)
    for user_rows, ranks, at in _filled(lists.candidates):
        yield pa.table(
            {
                "user_id": names.users.take(user_rows),
                "rank": ranks,
                "item_id": names.candidates.take(lists.candidates.take(at)),
                "score": lists.scores.take(at),
                "predicted_rating": pa.array(lists.ratings.take(at), from_pandas=True),
                **reason_columns(at),
                "is_fallback": lists.is_fallback.take(at),
                "is_promoted": lists.is_promoted.take(at),
                "arm": pc.if_else(constraints.is_control[user_rows], "control", "treatment"),
            }
        )


def _default_list(lists: Lists, names: _Names) -> Iterator[pa.Table]:
    for _, ranks, at in _filled(lists.candidates):
        yield pa.table(
            {
                "rank": ranks,
                "item_id": names.candidates.take(lists.candidates.take(at)),
                "score": lists.scores.take(at),
                "reason": _reason_columns(lists, names)(at)["reason"],
            }
        )


def _audiences(audiences: Audiences, reasons: CodedReasons, names: _Names) -> Iterator[pa.Table]:
    reason_columns = _reason_columns(reasons, names)
    for candidates, ranks, at in _filled(audiences.user_rows):
        yield pa.table(
            {
                "item_id": names.candidates.take(candidates),
                "rank": ranks,
                "user_id": names.users.take(audiences.user_rows.take(at)),
                "score": audiences.scores.take(at),
                **reason_columns(at),
            }
        )


def _similar_items(
    neighbours: Neighbours, constraints: Constraints, names: _Names
) -> Iterator[pa.Table]:
    if len(constraints.hidden_rows):
        rows = np.arange(len(names.items))
        rows[constraints.hidden_rows] = -1
        neighbours = neighbours.renumbered(rows)
    for item_rows, ranks, at in _filled(neighbours.rows):
        yield pa.table(
            {
                "item_id": names.items.take(item_rows),
                "rank": ranks,
                "similar_item_id": names.items.take(neighbours.rows.take(at)),
                "similarity": neighbours.similarities.take(at),
            }
        )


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


def _rules(rules: pa.Table, names: _Names) -> pa.Table:
    for side in ("antecedents", "consequents"):
        rows = rules[side].combine_chunks()
        item_ids = pa.ListArray.from_arrays(rows.offsets, names.known.take(rows.values))
        rules = rules.set_column(rules.column_names.index(side), side, item_ids)
    return rules
