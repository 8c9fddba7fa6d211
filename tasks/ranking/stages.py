"""The ranking stages. A folder of rankings holds `lists/` and `audiences/`."""

import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from firstlight.tasks.cache.stage import stage
from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Catalogue, Interactions
from firstlight.tasks.core.summary import write_summary
from firstlight.tasks.models.registry import load_scorer
from firstlight.tasks.ranking import constraints
from firstlight.tasks.ranking.constraints import meets_condition
from firstlight.tasks.ranking.exposure import with_minimum_exposure
from firstlight.tasks.ranking.never_show import read_never_show
from firstlight.tasks.ranking.ranker import Ranker
from firstlight.tasks.ranking.records import Audiences, Constraints, Lists
from firstlight.tasks.ranking.settings import (
    CandidateSettings,
    ConstraintSettings,
    ExposureSettings,
    RankingSettings,
)


@stage
def choose_candidates(out: Path, split: Path, settings: CandidateSettings) -> None:
    """Write the ascending catalogue rows of the items that may be listed."""
    is_wanted = store.load(Catalogue, split / "catalogue").is_new | (settings.candidates == "all")
    is_chosen, notes = is_wanted, []
    if not is_wanted.any():
        notes.append(
            "The lists and audiences are empty, because the catalogue has no new items. "
            "Add some, or rank the whole catalogue with --candidates all."
        )
    if settings.eligible:
        is_chosen = is_wanted & meets_condition(split / "catalogue.parquet", settings.eligible, out)
        notes.append(f"{is_chosen.sum():,} of {is_wanted.sum():,} items meet --eligible.")
    np.save(out / "candidates.npy", np.flatnonzero(is_chosen))
    write_summary(out, {"candidates": int(is_chosen.sum())}, notes)


@stage
def build_constraints(
    out: Path, split: Path, chosen: Path, placed: Path | None, settings: ConstraintSettings
) -> None:
    """Write the `Constraints`, and the never-show table. Only a cap by group reads `placed`."""
    catalogue = store.load(Catalogue, split / "catalogue")
    candidates = np.load(chosen / "candidates.npy")
    blocked = constraints.seen_pairs(
        store.load(Interactions, split / "history"), catalogue, candidates
    )
    pairs = pa.schema({"user_id": pa.string(), "item_id": pa.string()}).empty_table()
    notes = []
    if settings.never_show:
        pairs = read_never_show(settings.never_show, out)
        user_ids = pq.ParquetFile(split / "users.parquet").read()["user_id"]
        banned = constraints.listed_pairs(
            pairs, user_ids, catalogue.items["item_id"].take(candidates)
        )
        blocked += banned
        notes.append(
            f"{banned.nnz:,} of the {len(pairs):,} pairs in --never-show name a user of the log "
            "and an item that could be listed."
        )

    keys, cap = np.arange(len(candidates), dtype=np.int32), 2**31
    if settings.cap_by:
        if settings.cap_by == "group" and placed:
            values = pq.ParquetFile(placed / "item_groups.parquet").read()["group_id"]
        else:
            values = constraints.cap_values(split / "catalogue.parquet", settings.cap_by, out)
        keys, cap = np.array(constraints.cap_keys(values.take(candidates))), settings.cap
    store.save(Constraints(blocked, keys, cap), out)
    pq.write_table(pairs, out / "never_show.parquet")
    write_summary(out, {}, notes)


@stage
def rank_users(
    out: Path,
    scorer: Path,
    split: Path,
    constraints: Path,
    settings: RankingSettings,
    shard: int = 0,
    n_shards: int = 1,
) -> None:
    """Rank for one shard of the users. The only shard of one needs no merging."""
    ranker = _ranker(scorer, split, constraints)
    lists, audiences = ranker.rank(settings.top, settings.audience_size, shard, n_shards)
    store.save(lists, out / "lists")
    store.save(audiences, out / "audiences")


@stage
def merge_shards(out: Path, shards: list[Path]) -> None:
    """Join the shards, given in order, into what a single shard would have held."""
    lists = [store.load(Lists, shard / "lists") for shard in shards]
    audiences = [store.load(Audiences, shard / "audiences") for shard in shards]
    store.save(Lists.joined(lists), out / "lists")
    store.save(Audiences.joined(audiences), out / "audiences")


@stage
def guarantee_exposure(
    out: Path,
    ranked: Path,
    scorer: Path,
    split: Path,
    chosen: Path,
    constraints: Path,
    settings: ExposureSettings,
) -> None:
    """Put each eligible new item in enough lists. Audiences stay as they are."""
    catalogue = store.load(Catalogue, split / "catalogue")
    candidates = np.load(chosen / "candidates.npy")
    lists = with_minimum_exposure(
        _ranker(scorer, split, constraints),
        store.load(Lists, ranked / "lists"),
        catalogue.is_new[candidates],
        catalogue.items["item_id"].take(candidates).to_pylist(),
        settings.min_exposure,
    )
    store.save(lists, out / "lists")
    shutil.copytree(ranked / "audiences", out / "audiences")
    promoted, rows = int(lists.is_promoted.sum()), int((lists.candidates >= 0).sum())
    note = (
        f"Every eligible new item is in at least {settings.min_exposure:,} lists, "
        f"which changed {promoted:,} of {rows:,} recommendations."
    )
    write_summary(out, {"promoted": promoted}, [note])


def _ranker(scorer: Path, split: Path, constraints: Path) -> Ranker:
    catalogue = store.load(Catalogue, split / "catalogue")
    history = catalogue.with_early(store.load(Interactions, split / "history"))
    return Ranker(load_scorer(scorer), history, store.load(Constraints, constraints))
