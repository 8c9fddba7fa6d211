"""Separate the known items, which models learn from, from the new ones."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from firstlight.tasks.core.dataset import Attributes, Catalogue, Dataset
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.summary import Summary
from firstlight.tasks.ingest.leaks import find_leaking
from firstlight.tasks.ingest.merging import merge_events
from firstlight.tasks.ingest.novelty import Novelty, find_new_items
from firstlight.tasks.ingest.records import Items, Log
from firstlight.tasks.ingest.recurrences import with_repeats
from firstlight.tasks.ingest.scales import describe_scale, fit_scale
from firstlight.tasks.ingest.schema.inference import infer_schema
from firstlight.tasks.ingest.schema.roles import listed, words
from firstlight.tasks.ingest.schema.table import TableSchema, TypedTable
from firstlight.tasks.ingest.settings import SeparationSettings

# More untouched items than both of these are hardly all launches.
_LAUNCH_SHARE, _LAUNCH_COUNT = 0.15, 50


@dataclass(frozen=True)
class Survey:
    """What the catalogue holds: which items are new, and what each cell means.

    Attributes:
        leaking: Why each leaking column is left out.
    """

    novelty: Novelty
    table: TypedTable
    leaking: dict[str, str]
    notes: list[str]


@dataclass(frozen=True)
class Split(Dataset):
    """A dataset with its items' attributes: the known items' alone, and by catalogue row."""

    known: Attributes
    attributes: Attributes
    schema: TableSchema


def survey_items(
    log: Log,
    items: Items,
    settings: SeparationSettings,
    known_before: pa.Array | None = None,
    schema: TableSchema | None = None,
) -> Survey:
    """Find the new items, and read the catalogue as its known items or a saved `schema` say."""
    novelty = find_new_items(log, items, settings, known_before, schema)
    if schema:
        _require_columns(schema, items)
        return Survey(novelty, schema.read_rows(items.rows), {}, [])
    known_rows = np.flatnonzero(novelty.is_known)
    inferred = infer_schema(
        items.rows.take(known_rows), items.layout, items.origin, settings, novelty.added
    )
    table = inferred.schema.read_rows(items.rows)
    leaking = items.leaking
    if leaking is None:
        known = replace(table.attributes, table=table.attributes.table.take(known_rows))
        leaking = {
            name: f"{why}, so it would leak (--kinds.{words(name)} {known.kinds[name]} keeps it)"
            for name, why in find_leaking(known, log, novelty, inferred.chosen).items()
        }
    return Survey(
        novelty, replace(table, schema=table.schema.without(leaking)), leaking, inferred.notes
    )


def _require_columns(schema: TableSchema, items: Items) -> None:
    present, left_out = set(items.rows.cells.column_names), schema.left_out
    needed = {*schema.derived.objects, schema.added_column}
    lost = [
        name
        for name in schema.layout.names.values()
        if name not in present and (name in needed or name not in left_out)
    ]
    if lost:
        raise InputError(
            f"{items.origin.label} lacks {listed(lost)}, which the model was fitted on. "
            "Export the same columns, or fit a new model by leaving --model out."
        )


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
    table = survey.table
    return Split(
        log.users.select(["user_id"]),
        with_repeats(history, log, novelty.for_log(known_rows)),
        Catalogue(
            table.items,
            novelty.is_new,
            known_rows,
            early,
            table.added_times,
            novelty.now,
            novelty.rule,
        ),
        replace(table.attributes, table=table.attributes.table.filter(is_known)),
        table.attributes,
        table.schema,
    )


def describe_columns(table: TypedTable, summary: Summary) -> None:
    kinds, left_out = table.attributes.kinds, table.schema.left_out
    summary.details |= {"kinds": kinds, "left_out": left_out}
    for template, by_column in (
        ("Read as {what}: {names}.", kinds),
        ("Left out {names}: {what}.", left_out),
    ):
        for what in dict.fromkeys(by_column.values()):
            names = [name for name, each in by_column.items() if each == what]
            summary.notes.append(template.format(what=what, names=listed(names, 12)))
    summary.notes += table.unread()[:20]


def summarise(log: Log, survey: Survey, split: Split, settings: SeparationSettings) -> Summary:
    novelty, history = survey.novelty, split.history
    summary = Summary(details={"new_rule": novelty.sentence})
    describe_columns(survey.table, summary)
    if not split.attributes.kinds:
        summary.notes.append("The catalogue has no usable attributes, so new items look alike.")
    summary.notes += [*survey.notes[:20], novelty.sentence]
    n_new = novelty.is_new.sum()
    if novelty.rule.by == "untouched" and n_new > max(
        _LAUNCH_SHARE * len(novelty.is_new), _LAUNCH_COUNT
    ):
        summary.notes.append(
            f"{n_new:,} items, {novelty.is_new.mean():.0%} of the catalogue, have no interactions. "
            "That is many for launches, and may be stock that never sold. To keep to launches, "
            "name the date added with --added-column, or go by first sale, as with "
            "--first-sale-days 28."
        )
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
        "items have no interactions, but are not launches.",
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
