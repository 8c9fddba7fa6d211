"""What may have gone wrong with the catalogue, and with the rules' inputs, since the last run."""

import re
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Catalogue
from firstlight.tasks.ingest.schema.roles import listed
from firstlight.tasks.outputs.drift.comparison import FEW, Comparison, Finding
from firstlight.tasks.outputs.drift.memory import (
    NOVELTY_SETTINGS,
    items_of,
    past_being_new,
    union_of,
)
from firstlight.tasks.outputs.drift.profile import BLANK, marks_of, user_ids_of
from firstlight.tasks.ranking.never_show import count_matches
from firstlight.tasks.ranking.records import Eligibility
from firstlight.tasks.ranking.settings import CandidateSettings

COLUMN_SETTINGS = ("use_columns", "kinds", "value_columns")

_READS_CLOCK = re.compile(r"\b(now|today|age|ago|(get_)?current_\w+|localtime\w*)\b", re.IGNORECASE)
_DAY = 86_400


def judge_catalogue(runs: Comparison, split: Path) -> Iterator[Finding]:
    catalogue = store.load(Catalogue, split / "catalogue")
    yield from runs.fall("items", runs.max_shrink)
    if not runs.is_deliberate(COLUMN_SETTINGS):
        yield from _spoilt_columns(runs, split, catalogue)
    if not runs.is_deliberate(NOVELTY_SETTINGS):
        yield from runs.fall("dated_items", runs.most, FEW, "items with a date added")
        yield from _turned_new(runs, catalogue)
        yield from _lost_launches(runs, catalogue)
        yield from _backdated_launches(runs, catalogue)


def judge_rules(
    runs: Comparison, split: Path, chosen: Path, settings: CandidateSettings
) -> Iterator[Finding]:
    """Watch the bans and the conditions. Dropping or rewording one is the owner's own decision."""
    if settings.never_show:
        fewer = runs.fall("bans", runs.max_shrink, 3, "the rows of --never-show")
        yield from fewer or _unmatched_bans(runs, split, chosen)
    for name, table in ("eligible", "items"), ("eligible_users", "users"):
        # A condition on the time may rightly turn false for everything at once.
        if runs.is_deliberate([name]) or _READS_CLOCK.search(getattr(settings, name) or ""):
            continue
        flag = "--" + name.replace("_", "-")
        yield from runs.fall(f"eligible_{table}", runs.most, FEW, f"the {table} that meet {flag}")
        # Only users are counted so: stock does come back overnight, but consent does not.
        yield from runs.fall(f"ineligible_{table}", runs.most, FEW, f"the {table} that fail {flag}")


def _unmatched_bans(runs: Comparison, split: Path, chosen: Path) -> list[Finding]:
    found = runs.fall(
        "matched_bans", runs.most, FEW, "the rows of --never-show whose ids are known"
    )
    if not found:
        return []
    # A ban on an item that has only just left the catalogue is moot, and not misspelt.
    ids = [items_of(runs.last, is_new=each) for each in (True, False)]
    ids.append(store.load(Catalogue, split / "catalogue").items["item_id"])
    matches = count_matches(store.load(Eligibility, chosen).bans, user_ids_of(split), union_of(ids))
    return found if matches < (1 - runs.most) * runs.counts("matched_bans")[0] else []


def _spoilt_columns(runs: Comparison, split: Path, catalogue: Catalogue) -> Iterator[Finding]:
    before, now = runs.before, runs.now
    lost = [name for name in before.kinds if name not in now.kinds]
    if len(before.kinds) - len(now.kinds) > runs.most * len(before.kinds):
        yield Finding(
            f"the catalogue's usable columns fell from {len(before.kinds):,} to "
            f"{len(now.kinds):,}, without {listed(lost, 5)}"
        )
        return
    ids = pa.array(before.known_ids + before.new_ids, pa.string())
    rows = pc.index_in(ids, catalogue.items["item_id"])
    is_kept = rows.is_valid().to_numpy(zero_copy_only=False)
    was_new = (np.arange(len(ids)) >= len(before.known_ids))[is_kept]
    marks = marks_of(split, before.kinds, rows.drop_null().to_numpy())

    def is_spoilt(name: str) -> bool:
        if name not in marks:
            return True
        old = np.array(list(before.marks.get(name, BLANK * len(ids))), str)[is_kept]
        new = np.array(list(marks[name]), str)
        # New items are still being written up, so they are only watched for going blank.
        changes = (old != new)[~was_new & (old != BLANK)], (new == BLANK)[was_new & (old != BLANK)]
        return any(len(each) >= FEW and each.mean() > runs.most for each in changes)

    if runs.most < 1 and (spoilt := list(filter(is_spoilt, before.kinds))):
        yield Finding(
            f"the catalogue's {listed(spoilt, 5)} went missing, or changed for most items",
            is_doubt=True,
        )


def _turned_new(runs: Comparison, catalogue: Catalogue) -> Iterator[Finding]:
    older, new_ids = past_being_new(runs.last), _new_ids(catalogue)
    turned = new_ids.filter(pc.is_in(new_ids, older))
    # A few relaunches are ordinary, even where they are most of what is new.
    if len(turned) >= max(FEW, len(older) / 100) and len(turned) > runs.max_shrink * len(new_ids):
        yield Finding(
            f"{len(turned):,} of the {len(new_ids):,} new items were not new in the last run, "
            f"such as {listed(turned[:3].to_pylist())}"
        )


def _lost_launches(runs: Comparison, catalogue: Catalogue) -> Iterator[Finding]:
    """New items rightly run out by selling or by ageing. Object where they went another way."""
    before, now = runs.counts("new_items")
    if before - now <= runs.max_shrink * before:
        return
    end_before, end = runs.before.log_end, runs.now.log_end
    if end_before and end and end_before < time.time() < end - _DAY:
        yield Finding(
            f"the log runs on to {np.datetime64(end, 's')}, which is still to come, "
            f"and new items fell from {before:,} to {now:,}"
        )
    launches, older = (items_of(runs.last, is_new=each) for each in (True, False))
    gone, older_gone = (
        ids.filter(pc.invert(pc.is_in(ids, catalogue.items["item_id"])))
        for ids in (launches, older)
    )
    # A catalogue that lacks exactly its new items has nothing new. A cut falls anywhere.
    if len(gone) >= max(FEW, runs.max_shrink * before) and (now or len(older_gone)):
        yield Finding(
            f"{len(gone):,} of the last run's {before:,} new items have left the catalogue, "
            f"such as {listed(gone[:3].to_pylist())}, as if the export were cut short",
            is_doubt=min(len(gone), before - now) <= runs.most * before,
        )


def _backdated_launches(runs: Comparison, catalogue: Catalogue) -> Iterator[Finding]:
    """Object where new items now have dates by which they could not have been new last time."""
    rule, end_before = catalogue.new_rule, runs.before.log_end
    if rule.by != "date_added" or rule.days is None or not end_before:
        return
    launches, ids = items_of(runs.last, is_new=True), catalogue.items["item_id"]
    is_too_old = catalogue.added_times < end_before - (rule.days + 1) * _DAY
    backdated = launches.filter(pc.is_in(launches, ids.filter(is_too_old)))
    if len(backdated) >= FEW and len(backdated) > runs.most * len(launches):
        yield Finding(
            f"{len(backdated):,} of the last run's {len(launches):,} new items now have an "
            f"earlier date added, such as {listed(backdated[:3].to_pylist())}"
        )


def _new_ids(catalogue: Catalogue) -> pa.ChunkedArray:
    return catalogue.items["item_id"].filter(catalogue.is_new)
