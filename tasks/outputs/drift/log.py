"""What may have gone wrong with the log since the last run."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Catalogue, Interactions
from firstlight.tasks.outputs.drift.comparison import FEW, Comparison, Finding
from firstlight.tasks.outputs.drift.memory import items_of
from firstlight.tasks.outputs.drift.profile import Pair, user_ids_of
from firstlight.tasks.outputs.publish.settings import DEFAULT_MAX_SHRINK

# The settings that decide which rows of the log count and for whom, and which are likes.
ROW_SETTINGS = ("user_column", "item_column", "id_column", "event_column", "event_weights")
LIKE_SETTINGS = (*ROW_SETTINGS, "like_from", "rating_column", "count_column")

_DAY = 86_400
_MANY_ROWS = 50
# Shares of the ids or the users, and of the history, that no ordinary night changes.
_MANY_IDS = 0.1
_SOME_HISTORY = 0.02


def judge_log(runs: Comparison, split: Path) -> Iterator[Finding]:
    if runs.is_deliberate(ROW_SETTINGS):
        return
    catalogue = store.load(Catalogue, split / "catalogue")
    shrunken = runs.fall("interactions", runs.max_shrink) + runs.fall("users", runs.max_shrink)
    yield from shrunken
    yield from _unmatched_ids(runs, catalogue)
    yield from _respelt_ids(runs)
    if not runs.is_deliberate(LIKE_SETTINGS):
        yield from runs.fall("likes", runs.max_shrink)
    for role, setting in ("ratings", "rating_column"), ("times", "time_column"):
        if runs.counts(f"has_{role}") == (1, 0) and not runs.is_deliberate([setting]):
            yield Finding(f"the log no longer has {role}", is_doubt=True)
    if not shrunken:
        yield from _rewritten_history(runs, split, catalogue)
        yield from _earlier_end(runs)


def _unmatched_ids(runs: Comparison, catalogue: Catalogue) -> Iterator[Finding]:
    missed, matched = runs.counts("interactions_without_item"), runs.counts("interactions")
    before, now = (lost / max(lost + kept, 1) for lost, kept in zip(missed, matched, strict=True))
    more_missed, more_matched = missed[1] - missed[0], matched[1] - matched[0]
    if now - before > runs.max_shrink:
        yield Finding(
            f"{now:.0%} of the interactions name an item that the catalogue lacks, "
            f"against {before:.0%} in the last run"
        )
    # Ids that change form from one day on spoil too little on any one night to show in the whole.
    elif more_missed >= _MANY_ROWS and more_missed > 9 * abs(more_matched) and runs.most < 1:
        older = items_of(runs.last, is_new=False)
        if pc.is_in(older, catalogue.items["item_id"]).to_numpy().all():
            yield Finding(
                f"{more_missed:,} more interactions name an item that the catalogue lacks, and "
                f"only {max(more_matched, 0):,} more name one that it has"
            )


def _respelt_ids(runs: Comparison) -> Iterator[Finding]:
    for role, forms in runs.before.id_forms.items():
        form, before = max(forms.items(), key=lambda entry: entry[1])
        now = runs.now.id_forms[role].get(form, 0)
        is_many = (before - now) * runs.now.counts[f"{role}s"] >= FEW
        if before > 1 - _MANY_IDS and before - now > _MANY_IDS and is_many and runs.most < 1:
            yield Finding(
                f"{now:.0%} of the {role} ids are {form}, against {before:.0%} in the last run, "
                "as if ids had changed"
            )


def _rewritten_history(runs: Comparison, split: Path, catalogue: Catalogue) -> Iterator[Finding]:
    """Look the last run's sample of interactions up. Ids may change while every count stays."""
    history = store.load(Interactions, split / "history")
    pairs = runs.before.pairs
    if history.first_times is not None and not runs.is_deliberate(["time_column"]):
        start = history.first_times.min()  # A rolling window drops what lies before it.
        pairs = [pair for pair in pairs if pair.time is None or pair.time >= start]
    if len(pairs) < FEW:
        return
    likes = _likes_now(pairs, user_ids_of(split), history, catalogue)
    gone = [pair for pair, is_like in zip(pairs, likes, strict=True) if is_like is None]
    if len(gone) > runs.max_shrink * len(pairs):
        yield Finding(
            f"about {len(gone) / len(pairs):.0%} of the last run's interactions are gone, such as "
            f"user {gone[0].user_id!r} with item {gone[0].item_id!r}, as if ids had changed",
            is_doubt=len(gone) <= runs.most * len(pairs),
        )
    users_before, users = runs.counts("users")
    item_ids = pa.array([pair.item_id for pair in gone], pa.string())
    moved = pc.is_in(item_ids, catalogue.items["item_id"]).true_count
    is_split = moved >= max(_SOME_HISTORY * len(pairs), FEW) and runs.most < 1
    if is_split and users - users_before > max(_MANY_IDS * users_before, FEW):
        yield Finding(
            f"users rose from {users_before:,} to {users:,} while about {moved / len(pairs):.0%} "
            "of the last run's interactions left their user, as if one user had two ids"
        )
    flipped = sum(now not in (None, pair.is_like) for pair, now in zip(pairs, likes, strict=True))
    if flipped > max(runs.max_shrink * len(pairs), FEW) and not runs.is_deliberate(LIKE_SETTINGS):
        yield Finding(
            f"about {flipped / len(pairs):.0%} of the last run's interactions have turned from "
            "likes into dislikes, or back"
        )


def _likes_now(
    pairs: list[Pair], user_ids: pa.ChunkedArray, history: Interactions, catalogue: Catalogue
) -> list[bool | None]:
    """Tell whether each pair is a like now. None stands for one that the log no longer has."""
    users = pc.index_in(pa.array([pair.user_id for pair in pairs]), user_ids)
    items = pc.index_in(pa.array([pair.item_id for pair in pairs]), catalogue.items["item_id"])

    def is_like(user: int | None, item: int | None) -> bool | None:
        if user is None or item is None:
            return None
        known_row = catalogue.known_rows[item]
        part, row = (history, known_row) if known_row >= 0 else (catalogue.early, item)
        own = slice(part.indptr[user], part.indptr[user + 1])
        found = np.flatnonzero(part.item_rows[own] == row)
        return bool(part.is_like[own][found[0]]) if len(found) else None

    return list(map(is_like, users.to_pylist(), items.to_pylist()))


def _earlier_end(runs: Comparison) -> Iterator[Finding]:
    before, now = runs.before.log_end, runs.now.log_end
    # Whoever raised --max-shrink expects logs that are cut short.
    if runs.max_shrink > DEFAULT_MAX_SHRINK or runs.is_deliberate(["time_column", "date_order"]):
        return
    if before is not None and now is not None and now < before - _DAY:
        days = (datetime.fromtimestamp(each, UTC).date() for each in (now, before))
        yield Finding("the log ends on {}, and the last run's on {}".format(*days), is_doubt=True)
