"""Fit a model outside a flow: the same stages, run in a folder that is removed afterwards."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from firstlight.tasks.cache.stage import StageCache
from firstlight.tasks.core.folders import scratch_folder
from firstlight.tasks.core.settings import ResourceSettings
from firstlight.tasks.core.summary import SUMMARY, read_summary
from firstlight.tasks.ingest.readers.frames import TableLike, frame_source, is_location
from firstlight.tasks.ingest.readers.locating import locate_inputs, locate_users
from firstlight.tasks.ingest.readers.sources import Inputs, Source
from firstlight.tasks.ingest.stages import ingest_inputs, read_users, separate_items
from firstlight.tasks.models.fitting import describe_catalogue, fit_known_items, sources_of
from firstlight.tasks.ranking.stages import cap_columns, choose_now
from firstlight.tasks.serving.messages import validated
from firstlight.tasks.serving.saved import ModelCard, ModelParts, part_paths, read_parts
from firstlight.tasks.serving.settings import RecommenderSettings
from firstlight.tasks.serving.stages import find_newcomers


def fit_in_memory(
    tables: Mapping[str, TableLike], settings: RecommenderSettings
) -> tuple[ModelParts, ModelCard, dict[str, Any]]:
    """Return the model, its description, and what was found, with every stage's notes.

    Args:
        tables: A frame or a location, or a list of them, under the name of each input's setting.
    """
    with scratch_folder("firstlight-") as scratch:
        with StageCache(scratch / "cache", ResourceSettings.taken_from(settings)).in_use() as cache:
            frames = _Frames(scratch)
            settings = validated(dict(settings) | frames.locations(tables))
            log, items = ingest_inputs(frames.named(locate_inputs(settings, scratch)), settings)
            users = None
            if settings.users:
                users = read_users(frames.named(locate_users(settings, scratch)), log, settings)
            split = separate_items(log, items, settings)
            cap_columns(split, settings)  # Before fitting, so that a mistake shows at once.
            chosen = choose_now(split, users, settings)
            model = fit_known_items(split, settings)
            described = describe_catalogue(split, model, settings)
            paths = part_paths(split, model, described, chosen)
            if newcomers := find_newcomers(users, sources_of(split, model, described, chosen)):
                paths["newcomers"] = newcomers
        parts, findings = read_parts(paths)
        summarised = (run.folder for run in cache.runs if (run.folder / SUMMARY).exists())
        notes = [note for each in summarised for note in read_summary(each)["notes"]]
        return parts, ModelCard.of(settings, read_summary(log)), findings | {"notes": notes}


@dataclass
class _Frames:
    """Writes frames to files, and remembers which argument each one was."""

    folder: Path
    sources: dict[Path, Source] = field(default_factory=dict)

    def locations(self, tables: Mapping[str, TableLike]) -> dict[str, object]:
        return {
            name: [self._location(name, each) for each in table]
            if name == "attributes"
            else self._location(name, table)
            for name, table in tables.items()
        }

    def named(self, found: Any) -> Any:
        """Let messages call each frame among these sources by its argument, not by its file."""
        match found:
            case Source():
                return self.sources.get(found.files[0], found)
            case Inputs():
                return Inputs(**{name: self.named(each) for name, each in vars(found).items()})
            case tuple():
                return tuple(map(self.named, found))
        return found

    def _location(self, name: str, table: TableLike) -> object:
        if is_location(table):
            return table
        path = self.folder / f"{name}-{len(self.sources)}.parquet"
        self.sources[path] = frame_source(table, name, path)
        return path
