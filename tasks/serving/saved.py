"""A model on disk: one folder of plain files, with `model.json` to describe and vouch for them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self, get_type_hints

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, ValidationError

from firstlight.tasks.cache.fingerprint import file_digest
from firstlight.tasks.cache.job import draft_of
from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Catalogue, Dataset, Interactions, rows_among
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.summary import SUMMARY, read_summary
from firstlight.tasks.features.encoder import Encoder
from firstlight.tasks.features.records import Features
from firstlight.tasks.groups.records import Placement
from firstlight.tasks.ingest.schema.table import TableSchema
from firstlight.tasks.models.base import Model
from firstlight.tasks.models.fitting import CatalogueFolders, ModelFolders
from firstlight.tasks.models.inputs import KnownItems
from firstlight.tasks.models.newcomers import Newcomers
from firstlight.tasks.outputs.publish.manifest import MANIFEST
from firstlight.tasks.ranking.records import Eligibility
from firstlight.tasks.serving.settings import RecommenderSettings, settings_to_save
from firstlight.tasks.similarity.records import Neighbours

# Raise this when a saved record's fields, or their meaning, change.
MODEL_FORMAT = 1
MODEL_CARD = "model.json"
_LEAST_FITTED_SHARE = 0.25


class ModelCard(BaseModel, frozen=True):
    """The content of `model.json`.

    Attributes:
        run_id: The run that published the model, if one did.
        log_columns: The log's column for each role, such as the user and the time.
        files: The XXH3-128 hash of every other file.
    """

    format_version: int = MODEL_FORMAT
    firstlight_version: str
    run_id: str | None = None
    settings: dict[str, Any]
    log_columns: dict[str, str]
    files: dict[str, str] = {}

    @classmethod
    def of(cls, settings: RecommenderSettings, log_summary: Mapping[str, Any]) -> Self:
        return cls(
            firstlight_version=version("firstlight"),
            settings=settings_to_save(settings),
            log_columns=log_summary["roles"],
        )

    def write(self, folder: Path, parts: Mapping[str, Path]) -> None:
        files = {name: file_digest(path) for name, path in sorted(model_files(parts).items())}
        content = self.model_copy(update={"files": files}).model_dump_json(indent=2)
        (folder / MODEL_CARD).write_text(content, encoding="utf-8")


@dataclass(frozen=True)
class ModelParts:
    """What was fitted, and then the data of the run, from which it answers.

    Attributes:
        method: What the chosen method learned.
        features, neighbours, placement: By catalogue row.
        users: `user_id`, by user row.
        item_columns: The catalogue as the business rules see it.
        eligibility: For its bans, and for who may join an audience. The table of users itself
            may hold names and addresses, so it is not saved.
        newcomers: Only where their attributes make better lists than the default.
    """

    schema: TableSchema
    encoder: Encoder
    known: KnownItems
    method: Model
    history: Interactions
    catalogue: Catalogue
    features: Features
    neighbours: Neighbours
    placement: Placement
    users: pa.Table
    item_columns: pa.Table
    eligibility: Eligibility
    newcomers: Newcomers | None = None


_PARTS = get_type_hints(ModelParts)


def part_paths(
    split: Path, model: ModelFolders, described: CatalogueFolders, chosen: Path
) -> dict[str, Path]:
    """Find each of the `ModelParts` among the stages' folders."""
    return {
        "schema": split / "schema",
        "encoder": model.encoder,
        "known": model.known,
        "method": model.model,
        "history": split / "history",
        "catalogue": split / "catalogue",
        "features": described.features,
        "neighbours": described.neighbours,
        "placement": described.placed / "placement",
        "users": split / "users.parquet",
        "item_columns": split / "catalogue.parquet",
        "eligibility": chosen,
    }


def saved_paths(folder: Path) -> dict[str, Path]:
    """Find each of the `ModelParts` in a saved model."""
    return {name: folder / _file_name(name) for name in _PARTS}


def model_files(paths: Mapping[str, Path]) -> dict[str, Path]:
    """Name every file of these parts as a saved model does."""
    files = {}
    for name, path in paths.items():
        for file in [path] if path.is_file() else path.rglob("[!.]*"):
            if file.is_file() and (file.name != SUMMARY or name == "method"):
                files[Path(_file_name(name), file.relative_to(path)).as_posix()] = file
    return files


def read_parts(paths: Mapping[str, Path]) -> tuple[ModelParts, dict[str, Any]]:
    """Read a model into memory, so that its files may go. Also return what fitting found."""
    parts = {
        name: pq.ParquetFile(path).read()
        if _PARTS[name] is pa.Table
        else store.load(_PARTS[name], path, mapped=False)
        for name, path in paths.items()
        if path.exists()
    }
    return ModelParts(**parts), read_summary(paths["method"])


@dataclass(frozen=True)
class SavedModel:
    """A folder that holds a whole model, in a format that this version reads."""

    folder: Path
    card: ModelCard

    @classmethod
    def at(cls, folder: Path) -> Self:
        # Resolved once, since `latest` may move on to another run at any moment.
        resolved = folder.resolve()
        if not (resolved / MODEL_CARD).is_file():
            raise InputError(
                f"{folder} holds no saved model: it has no {MODEL_CARD}. Name a folder such as "
                "firstlight-out/latest/model."
            )
        return cls(resolved, _verified_card(resolved))

    def folders(self) -> ModelFolders:
        paths = saved_paths(self.folder)
        return ModelFolders(paths["encoder"], paths["known"], paths["method"])

    @property
    def schema(self) -> Path:
        return saved_paths(self.folder)["schema"]

    def notes(self, taken: Mapping[str, Any]) -> list[str]:
        """Say which model a run scores with, and which settings it took from it."""
        listed = ", ".join(f"{name} = {value}" for name, value in sorted(taken.items()))
        notes = [f"Nothing was fitted: the model is {self.folder}."]
        return [*notes, f"Settings taken from the model: {listed}."] if taken else notes

    def require_text_model(self, source: str | None) -> None:
        """Refuse a sentence encoder that is missing or changed, whatever vectors are cached."""
        if meaning := store.load(Encoder, self.folders().encoder).reading_from(source).meaning:
            meaning.model.folder()

    def require_like_data(self, split: Path) -> None:
        """Refuse a log that lacks what the model learned from, or that is about other items."""
        paths, today = saved_paths(self.folder), store.load_part(Dataset, split)
        fitted, kind = map(
            _kind_of_log, (store.load(Interactions, paths["history"]), today.history)
        )
        if fitted != kind:
            raise InputError(
                f"The model in {self.folder} was fitted on a log with {fitted}, but this log has "
                f"{kind}. Export the same columns, or fit again without --model."
            )
        items = today.catalogue.items.take(today.catalogue.rows_of_known())
        is_fitted = rows_among(items, pq.read_table(paths["known"] / "items.parquet")) >= 0
        if (share := is_fitted[today.history.item_rows].mean()) < _LEAST_FITTED_SHARE:
            raise InputError(
                f"The model in {self.folder} knows the items of only {share:.0%} of the "
                "interactions with items that are not new. It is too old, or belongs to other "
                "data. Fit again without --model."
            )


def _kind_of_log(log: Interactions) -> str:
    ratings = f"ratings up to {log.scale.highest:g}" if log.scale else "no ratings"
    return f"{ratings} and {'no times' if log.last_times is None else 'times'}"


def _verified_card(folder: Path) -> ModelCard:
    """Return a saved model's description, once every file is found to be as it was saved."""
    path = folder / MODEL_CARD
    try:
        content = json.loads(path.read_bytes())
        if (found := content["format_version"]) != MODEL_FORMAT:
            raise InputError(
                f"{folder} was saved by Firstlight {content['firstlight_version']} in model format "
                f"{found}, and this version reads format {MODEL_FORMAT}. Use that version, or fit "
                "again."
            )
        card = ModelCard.model_validate(content)
        RecommenderSettings.model_validate(card.settings)
    except (json.JSONDecodeError, UnicodeError, KeyError, TypeError, ValidationError):
        raise InputError(
            f"{path} is damaged, or was saved by a later version. Copy the model again, or fit "
            "again."
        ) from None
    for name, digest in card.files.items():
        if not (folder / name).is_file() or file_digest(folder / name) != digest:
            raise InputError(
                f"{folder / name} is missing, or has changed since the model was saved. "
                "Copy the whole folder again."
            )
    return card


def write_model(
    folder: Path, parts: ModelParts, findings: Mapping[str, Any], card: ModelCard
) -> None:
    """Save a model, so that the folder never holds half of one."""
    _require_replaceable(folder)
    with draft_of(folder) as draft, draft_of(folder) as replaced:
        paths = {
            name: path
            for name, path in saved_paths(draft).items()
            if getattr(parts, name) is not None
        }
        for name, path in paths.items():
            save = pq.write_table if _PARTS[name] is pa.Table else store.save
            save(getattr(parts, name), path)
        (paths["method"] / SUMMARY).write_text(json.dumps(findings), encoding="utf-8")
        card.write(draft, paths)
        if folder.exists():
            folder.replace(replaced)
        draft.rename(folder)


def _require_replaceable(folder: Path) -> None:
    if (folder.parent / MANIFEST).exists() and (folder / MODEL_CARD).exists():
        raise InputError(
            f"{folder} belongs to a published run, which never changes. Save elsewhere."
        )
    own = {MODEL_CARD, *map(_file_name, _PARTS)} if (folder / MODEL_CARD).is_file() else set()
    if folder.is_file() or any(path.name not in own for path in folder.glob("*")):
        raise InputError(
            f"{folder} holds something other than a saved model. Choose a new or empty folder."
        )


def _file_name(part: str) -> str:
    return f"{part}.parquet" if _PARTS[part] is pa.Table else part
