"""What may be wrong with the lists themselves: on their own, and beside the last run's."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from firstlight.tasks.outputs.drift.catalogue import COLUMN_SETTINGS
from firstlight.tasks.outputs.drift.comparison import FEW, Comparison, Finding
from firstlight.tasks.outputs.drift.log import LIKE_SETTINGS
from firstlight.tasks.outputs.drift.memory import NOVELTY_SETTINGS
from firstlight.tasks.outputs.drift.profile import Profile

_LISTS = "recommendations.parquet"
_IMPERSONAL_METHODS = ("random", "trending")
_LIST_SETTINGS = (
    *("method", "top", "candidates", "eligible", "cap", "cap_by", "parent_column", "users"),
    *LIKE_SETTINGS,
    *COLUMN_SETTINGS,
    *NOVELTY_SETTINGS,
)
_LEAST_PERSONAL_SHARE = 0.01
_ENOUGH_USERS = 20
_COMPARED_RANKS = 5
_COMPARED_ROWS = 2**17


def judge_lists(
    exported: Path, profile: Profile, method: str, top: int, runs: Comparison | None
) -> Iterator[Finding]:
    """Judge the exported lists. With only a few items or users, their shares are noise."""
    if _listable(profile.counts) < FEW or profile.counts["users"] < _ENOUGH_USERS:
        return
    rows, share = _personal_share(exported, profile)
    is_comparable = runs and runs.last.intact(_LISTS) and not runs.is_deliberate(_LIST_SETTINGS)
    if runs and is_comparable and _listable(runs.before.counts) >= FEW:
        rows_before, share_before = _personal_share(runs.last.folder, runs.before)
        if share < (1 - runs.most) / 2 * share_before and rows:
            yield Finding(
                f"{share:.1%} of the recommendations are personal, against {share_before:.1%} "
                "in the last run"
            )
        fill, fill_before = rows / _room(profile, top), rows_before / _room(runs.before, top)
        if fill < (1 - runs.most) * fill_before:
            yield Finding(
                f"the lists are {fill:.0%} full, against {fill_before:.0%} in the last run"
            )
        if share_before < _LEAST_PERSONAL_SHARE:
            return  # The owner has accepted such lists.
    has_evidence = profile.kinds or profile.counts["early_interactions"] >= _ENOUGH_USERS
    if share < _LEAST_PERSONAL_SHARE and has_evidence and method not in _IMPERSONAL_METHODS:
        yield Finding(
            f"only {share:.2%} of the {rows:,} recommendations are personal, although the log has "
            f"{profile.counts['interactions']:,} interactions. {profile.counts['likes']:,} of "
            "those count as likes, and the new items may share no attribute with the known ones"
        )


def moved_share(exported: Path, runs: Comparison) -> float:
    """Return the share of the last run's top picks that are no longer top picks, in a sample."""
    if not runs.last.intact(_LISTS):
        return 1.0
    # Among few items, any two lists overlap.
    ranks = max(min(_COMPARED_RANKS, _listable(runs.before.counts) // 4), 1)
    before, now = (_top_picks(folder, ranks) for folder in (runs.last.folder, exported))
    if not len(before):
        return 0.0
    shared = before.filter(pc.is_in(before["user_id"], now["user_id"]))
    kept = shared.join(now, ["user_id", "item_id"], join_type="left semi")
    return 1 - len(kept) / max(len(shared), 1)


def _listable(counts: Mapping[str, float]) -> int:
    return int(counts.get("candidates", 0) - counts.get("unreleased_items", 0))


def _room(profile: Profile, top: int) -> float:
    return profile.counts["users"] * min(top, _listable(profile.counts))


def _personal_share(folder: Path, profile: Profile) -> tuple[int, float]:
    """Return the number of rows, and the share that are personal outside the control arm."""
    with pq.ParquetFile(folder / _LISTS) as file:
        rows = file.read(["rank", "is_fallback", "arm"])
    # The log's users come first. Those with only attributes get lists on some nights only.
    starts = np.flatnonzero(rows["rank"].to_numpy() == 1)
    rows = rows[: next(iter(starts[int(profile.counts["users"]) :]), len(rows))]
    treated = rows.filter(pc.field("arm") != "control") if "arm" in rows.column_names else rows
    return len(rows), float((~treated["is_fallback"].to_numpy()).sum() / max(len(treated), 1))


def _top_picks(folder: Path, ranks: int) -> pa.Table:
    """Read the first users' lists. Users lie in the order of their ids' hashes."""
    columns = ["user_id", "item_id", "rank"]
    with pq.ParquetFile(folder / _LISTS) as file:
        first = next(file.iter_batches(_COMPARED_ROWS, columns=columns), None)
        rows = pa.table(first) if first else file.read(columns)
    return rows.filter(pc.field("rank") <= ranks).cast(
        pa.schema({"user_id": pa.string(), "item_id": pa.string(), "rank": pa.int32()})
    )
