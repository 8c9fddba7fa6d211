"""The ranking stages. A folder of rankings holds `lists/` and `audiences/`."""

import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from firstlight.tasks.cache.stage import stage
from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Catalogue, Dataset
from firstlight.tasks.core.summary import Summary, write_summary
from firstlight.tasks.ingest.readers.sources import Source
from firstlight.tasks.models.registry import load_scorer
from firstlight.tasks.models.sources import Sources
from firstlight.tasks.models.trending import trending_scores
from firstlight.tasks.models.visitors import AVERAGED_USERS
from firstlight.tasks.ranking.audiences import explain_audiences, with_maximum_audiences
from firstlight.tasks.ranking.caps import GROUP, cap_column
from firstlight.tasks.ranking.constraints import constrain
from firstlight.tasks.ranking.eligibility import Verdicts, find_eligibility, judge_now
from firstlight.tasks.ranking.exposure import with_minimum_exposure
from firstlight.tasks.ranking.never_show import count_matches, located_bans, read_never_show
from firstlight.tasks.ranking.ranker import Ranker
from firstlight.tasks.ranking.records import Audiences, Constraints, Eligibility, Lists
from firstlight.tasks.ranking.settings import (
    AudienceSettings,
    CandidateSettings,
    ConstraintSettings,
    ExposureSettings,
    RankingSettings,
)


def verdicts_now(split: Path, users: Path | None, settings: CandidateSettings) -> Verdicts:
    """Consult the clock. This is no stage, so it runs every time, and its answer keys the next."""
    items = _read(split / "catalogue.parquet", None if settings.eligible else ["item_id"])
    added_times = store.load(Catalogue, split / "catalogue").added_times
    table = _read(users / "table.parquet", None) if users and settings.eligible_users else None
    return judge_now(items, added_times, _user_ids(split), table, settings, split.parent)


def cap_columns(split: Path, settings: ConstraintSettings) -> list[str]:
    """Name the catalogue's columns that caps count by, or refuse one that it lacks."""
    schema = pq.read_schema(split / "catalogue.parquet")
    return sorted({cap_column(schema, name) for name in settings.cap_by if name != GROUP})


def choose_now(split: Path, users: Path | None, settings: CandidateSettings) -> Path:
    """Choose the candidates by the clock and the bans of this moment."""
    with located_bans(settings.never_show) as bans:
        return choose_candidates(split, verdicts_now(split, users, settings), bans, settings)


@stage
def choose_candidates(
    out: Path, split: Path, verdicts: Verdicts, banned: Source | None, settings: CandidateSettings
) -> None:
    """Write the `Eligibility`: which items may be listed, and which users mailed."""
    catalogue = store.load(Catalogue, split / "catalogue")
    item_ids = catalogue.items["item_id"]
    is_wanted = catalogue.is_new | (settings.candidates == "all")
    bans = read_never_show(banned, out)
    eligibility = find_eligibility(item_ids, is_wanted, verdicts, bans)
    store.save(eligibility, out)

    summary = Summary()
    summary.count("candidates", len(eligibility.candidates))
    if not is_wanted.any():
        summary.notes.append(
            "The lists and audiences are empty, because the catalogue has no new items. "
            "Add some, or rank the whole catalogue with --candidates all."
        )
    if settings.eligible:
        summary.count("eligible_items", verdicts.is_eligible_item.sum())
        met = (is_wanted & verdicts.is_eligible_item).sum()
        summary.notes.append(f"{met:,} of {is_wanted.sum():,} items meet --eligible.")
    if settings.eligible_users:
        met, n_users = verdicts.is_eligible_user.sum(), len(verdicts.is_eligible_user)
        summary.count("eligible_users", met)
        summary.count("ineligible_users", n_users - met)
        summary.notes.append(f"{met:,} of {n_users:,} users meet --eligible-users.")
    summary.count(
        "unreleased_items",
        (~eligibility.is_released).sum(),
        "items have a date added that is still to come. They have audiences, but are in no list.",
    )
    if settings.never_show:
        matches = count_matches(bans, _user_ids(split), item_ids)
        summary.count("bans", len(bans))
        summary.count("matched_bans", matches)
        summary.notes.append(
            f"{matches:,} of the {len(bans):,} rows in --never-show name users of the log and "
            "items of the catalogue."
        )
    summary.write(out)


@stage
def build_constraints(
    out: Path, split: Path, chosen: Path, sources: Sources, settings: ConstraintSettings
) -> None:
    """Write the `Constraints`."""
    eligibility, today = store.load(Eligibility, chosen), sources.today()
    rows = eligibility.candidates
    candidates = today.catalogue.of_items(rows)
    columns = _read(split / "catalogue.parquet", ["item_id", *cap_columns(split, settings)])
    constraints = constrain(
        eligibility,
        candidates,
        columns.take(rows),
        today.interactions,
        _user_ids(split),
        trending_scores(today, candidates),
        settings,
        today.catalogue.items,
    )
    store.save(constraints, out)
    summary = Summary()
    summary.count(
        "control_users",
        constraints.is_control.sum(),
        "users are the control: they get the trending list, and are in no audience.",
    )
    summary.write(out)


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


@stage
def finish_audiences(
    out: Path,
    audiences: Path,
    scorer: Path,
    split: Path,
    constraints: Path,
    settings: AudienceSettings,
) -> None:
    """Write the `audiences/` to publish, and their `reasons/`."""
    ranker, before = _ranker(scorer, split, constraints), store.load(Audiences, audiences)
    after, notes = before, []
    if settings.max_audiences:
        after = with_maximum_audiences(ranker, before, settings.max_audiences)
        wanted, filled = ((each.user_rows >= 0).sum() for each in (before, after))
        notes.append(
            f"With no user in more than {settings.max_audiences:,} audiences, "
            f"{filled:,} of their {wanted:,} places are filled."
        )
    store.save(after, out / "audiences")
    store.save(explain_audiences(ranker, after), out / "reasons")
    write_summary(out, {}, notes)


@stage
def rank_default(
    out: Path, scorer: Path, split: Path, constraints: Path, settings: RankingSettings
) -> None:
    """Write the list for a visitor about whom nothing is known."""
    sample = store.load_part(Dataset, split).of_users(AVERAGED_USERS).interactions
    ranker = Ranker(load_scorer(scorer), sample, store.load(Constraints, constraints))
    store.save(ranker.default_list(settings.top), out)


def _ranker(scorer: Path, split: Path, constraints: Path) -> Ranker:
    history = store.load_part(Dataset, split).interactions
    return Ranker(load_scorer(scorer), history, store.load(Constraints, constraints))


def _user_ids(split: Path) -> pa.ChunkedArray:
    return _read(split / "users.parquet", ["user_id"])["user_id"]


def _read(path: Path, columns: list[str] | None) -> pa.Table:
    with pq.ParquetFile(path) as file:
        return file.read(columns and list(dict.fromkeys(columns)))
