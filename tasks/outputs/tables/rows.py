"""The rows of the ranked tables, where integer rows become ids and sentences."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.tasks.core.resources import blocks
from firstlight.tasks.models.base import TITLE
from firstlight.tasks.ranking.arms import arm_names
from firstlight.tasks.ranking.records import Audiences, CodedReasons, Lists
from firstlight.tasks.similarity.records import Neighbours

# Text is made for this many rows at a time, which bounds memory however many users there are.
# It is two of DuckDB's row groups, which the database can then take over without regrouping.
_ROW_GROUP = 2 * 122_880


@dataclass(frozen=True)
class Names:
    """Ids and titles, by each kind of row."""

    users: pa.Array
    items: pa.Array
    candidates: pa.Array
    titles: pa.Array

    @classmethod
    def of(cls, user_ids: pa.ChunkedArray, items: pa.Table, candidate_ids: pa.ChunkedArray) -> Self:
        columns = (user_ids, items["item_id"], candidate_ids, items["title"])
        return cls(
            *(each.chunk(0) if each.num_chunks == 1 else each.combine_chunks() for each in columns)
        )


def recommendation_rows(lists: Lists, is_control: np.ndarray, names: Names) -> Iterator[pa.Table]:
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
                "arm": arm_names(is_control[user_rows]),
            }
        )


def default_list_rows(lists: Lists, names: Names) -> Iterator[pa.Table]:
    for _, ranks, at in _filled(lists.candidates):
        yield pa.table(
            {
                "rank": ranks,
                "item_id": names.candidates.take(lists.candidates.take(at)),
                "score": lists.scores.take(at),
                "reason": _reason_columns(lists, names)(at)["reason"],
            }
        )


def audience_rows(audiences: Audiences, reasons: CodedReasons, names: Names) -> Iterator[pa.Table]:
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


def similar_item_rows(
    neighbours: Neighbours, item_ids: pa.Array, hidden_rows: np.ndarray, names: Names
) -> Iterator[pa.Table]:
    if len(hidden_rows):
        rows = np.arange(len(names.items))
        rows[hidden_rows] = -1
        neighbours = neighbours.renumbered(rows)
    for item_rows, ranks, at in _filled(neighbours.rows):
        yield pa.table(
            {
                "item_id": item_ids.take(item_rows),
                "rank": ranks,
                "similar_item_id": names.items.take(neighbours.rows.take(at)),
                "similarity": neighbours.similarities.take(at),
            }
        )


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
    reasons: Lists | CodedReasons, names: Names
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
