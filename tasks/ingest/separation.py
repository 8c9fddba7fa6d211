"""Separate the known items, which models learn from, from the new ones."""

from dataclasses import dataclass, replace

import duckdb
import numpy as np
import pyarrow as pa

from firstlight.sql import read_sql
from firstlight.tasks.core.dataset import Attributes, Catalogue, Interactions
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.merging import merge_events
from firstlight.tasks.ingest.novelty import Novelty, find_new_items
from firstlight.tasks.ingest.records import Items, Log
from firstlight.tasks.ingest.scales import describe_scale, fit_scale
from firstlight.tasks.ingest.schema.columns import TypedColumns, find_leaking, type_columns
from firstlight.tasks.ingest.schema.roles import listed, words
from firstlight.tasks.ingest.settings import SeparationSettings
from firstlight.tasks.ingest.summaries import Summary


@dataclass(frozen=True)
class Survey:
    """What the catalogue holds: which items are new, and what each column is."""

    novelty: Novelty
    columns: TypedColumns
    leaking: list[str]


@dataclass(frozen=True)
class Split:
    history: Interactions
    known: Attributes
    attributes: Attributes
    catalogue: Catalogue


def survey_items(
    db: duckdb.DuckDBPyConnection,
    log: Log,
    items: Items,
    settings: SeparationSettings,
    known_before: pa.Array | None = None,
) -> Survey:
    db.execute(read_sql("ingest/list_macros"))
    novelty = find_new_items(db, log, items, settings, known_before)
    columns = type_columns(db, items, novelty.is_known, settings)
    if novelty.added_column and novelty.added_column not in columns.chosen:
        columns.leave_out(novelty.added_column, "it is an item's age, and not a taste")
    leaking = items.leaking
    if leaking is None:
        # A new item's first sales already fill such a column in, so the untouched ones tell best.
        groups = (novelty.is_new & ~novelty.is_touched, novelty.is_new)
        found = (find_leaking(columns, novelty.is_known, is_new) for is_new in groups)
        leaking = sorted({name for names in found for name in names})
    for name in leaking:
        columns.leave_out(
            name,
            "known items have it and new ones do not, so it would leak "
            f"(--kinds.{words(name)} number keeps it)",
        )
    return Survey(novelty, columns, leaking)


def separate(log: Log, survey: Survey, settings: SeparationSettings) -> Split:
    novelty = survey.novelty
    is_known, n_items = novelty.is_known, len(novelty.is_new)
    known_rows = np.where(is_known, np.cumsum(is_known) - 1, -1).astype(np.int32)
    scale = fit_scale(log, novelty.for_log(known_rows) >= 0, settings)
    history = merge_events(log, novelty.for_log(known_rows), int(is_known.sum()), scale)
    if not history.is_like.any():
        raise InputError(
            f"The log has no likes: no known item is rated {scale.like_from:g} or more. "
            "Set the lowest rating that counts as a like with --like-from."
            if scale
            else "The log has no likes: no count is above 0. Check --count-column. "
            "--like-from applies only to ratings."
        )
    new_rows = np.where(novelty.is_new, np.arange(n_items), -1)
    early = merge_events(log, novelty.for_log(new_rows), n_items, scale)
    attributes = survey.columns.attributes()
    titles = pa.table({"item_id": attributes.table["item_id"], "title": survey.columns.titles()})
    return Split(
        history,
        replace(attributes, table=attributes.table.filter(is_known)),
        attributes,
        Catalogue(
            titles,
            novelty.is_new,
            known_rows,
            early,
            novelty.added_times,
            novelty.now,
            novelty.rule,
        ),
    )


def summarise(log: Log, survey: Survey, split: Split, settings: SeparationSettings) -> Summary:
    novelty, columns, history = survey.novelty, survey.columns, split.history
    kinds = split.attributes.kinds
    summary = Summary(
        details={"kinds": kinds, "left_out": columns.left_out, "new_rule": novelty.sentence}
    )
    for kind in dict.fromkeys(kinds.values()):
        names = [name for name in kinds if kinds[name] == kind]
        summary.notes.append(f"Read as {kind}: {listed(names, 12)}.")
    for reason in dict.fromkeys(columns.left_out.values()):
        names = [name for name, each in columns.left_out.items() if each == reason]
        summary.notes.append(f"Left out {listed(names, 12)}: {reason}.")
    if not kinds:
        summary.notes.append("The catalogue has no usable attributes, so new items look alike.")
    summary.notes += [*columns.notes, novelty.sentence]
    if scale := history.scale:
        describe_scale(log, scale, summary)
    elif settings.like_from is not None:
        summary.notes.append("The log has no ratings, so --like-from does not apply.")

    early = split.catalogue.early
    is_stray = novelty.catalogue_rows < 0
    summary.count("users", history.n_users)
    summary.count("items", len(novelty.is_new))
    summary.count("known_items", history.n_items)
    summary.count("new_items", novelty.is_new.sum())
    summary.count("interactions", len(history.item_rows) + len(early.item_rows))
    summary.count("likes", history.is_like.sum() + early.is_like.sum())
    summary.count("early_interactions", len(early.item_rows), "interactions are with new items.")
    summary.count(
        "unsold_old_items",
        (~novelty.is_new & ~novelty.is_touched).sum(),
        "items have no interactions, but are too old to be new.",
    )
    summary.count(
        "merged_repeats",
        len(log.item_codes) - novelty.user_counts.sum(),
        "rows repeat a user and an item, and were merged.",
    )
    strays = log.items["item_id"].filter(is_stray & (novelty.user_counts > 0))
    summary.count(
        "interactions_without_item",
        novelty.user_counts[is_stray].sum(),
        f"interactions were left out, because the catalogue lacks their {len(strays):,} items, "
        f"such as {listed(strays[:3].to_pylist())}.",
    )
    return summary
