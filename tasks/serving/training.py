"""Fit a model outside a flow: the same stages, run in a folder that is removed afterwards."""

from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from firstlight.tasks.cache.stage import StageCache
from firstlight.tasks.core.settings import ResourceSettings
from firstlight.tasks.core.summary import SUMMARY, read_summary
from firstlight.tasks.ingest.readers.frames import TableLike, frame_source, is_location
from firstlight.tasks.ingest.readers.locating import locate_inputs
from firstlight.tasks.ingest.readers.sources import Inputs, Source
from firstlight.tasks.ingest.stages import ingest_inputs, separate_items
from firstlight.tasks.models.fitting import describe_catalogue, fit_known_items
from firstlight.tasks.ranking.stages import cap_columns, choose_candidates, verdicts_now
from firstlight.tasks.serving.messages import validated
from firstlight.tasks.serving.saved import ModelCard, ModelParts, part_paths, read_parts
from firstlight.tasks.serving.settings import RecommenderSettings


def fit_in_memory(
    tables: Mapping[str, TableLike], settings: RecommenderSettings
) -> tuple[ModelParts, ModelCard, dict[str, Any]]:
    """Return the model, its description, and what was found, with every stage's notes.

    Args:
        tables: A frame or a location, or a list of them, under the name of each input's setting.
    """
    with TemporaryDirectory(prefix="firstlight-") as folder:
        scratch = Path(folder)
        with StageCache(scratch / "cache", ResourceSettings.taken_from(settings)).in_use() as cache:
            inputs, settings = _locate(tables, settings, scratch)
            log, items = ingest_inputs(inputs, settings)
            split = separate_items(log, items, settings)
            cap_columns(split, settings)  # Before fitting, so that a mistake shows at once.
            chosen = choose_candidates(split, verdicts_now(split, settings), settings)
            model = fit_known_items(split, settings)
            described = describe_catalogue(split, model, settings)
        parts, findings = read_parts(part_paths(split, model, described, chosen))
        summarised = (run.folder for run in cache.runs if (run.folder / SUMMARY).exists())
        notes = [note for each in summarised for note in read_summary(each)["notes"]]
        return parts, ModelCard.of(settings, read_summary(log)), findings | {"notes": notes}


def _locate(
    tables: Mapping[str, TableLike], settings: RecommenderSettings, scratch: Path
) -> tuple[Inputs, RecommenderSettings]:
    written: dict[Path, Source] = {}

    def location(name: str, table: TableLike) -> object:
        if is_location(table):
            return table
        path = scratch / f"{name}-{len(written)}.parquet"
        written[path] = frame_source(table, name, path)
        return path

    def named(found: Any) -> Any:
        """Let messages call a frame by its argument, and not by its file."""
        if isinstance(found, tuple):
            return tuple(map(named, found))
        return written.get(found.files[0], found) if isinstance(found, Source) else found

    locations = {
        name: [location(name, each) for each in table]
        if name == "attributes"
        else location(name, table)
        for name, table in tables.items()
    }
    settings = validated(dict(settings) | locations)
    inputs = locate_inputs(settings, scratch)
    sources = {field.name: named(getattr(inputs, field.name)) for field in fields(inputs)}
    return replace(inputs, **sources), settings
