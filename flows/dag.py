"""The stages in order, from read inputs to ranked lists. Every flow shares this wiring."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from firstlight.flows.runtime.workspace import Workspace
from firstlight.flows.settings import Settings
from firstlight.tasks.cache.fingerprint import file_digest
from firstlight.tasks.cache.stage import spread
from firstlight.tasks.ingest.readers.locating import locate_users
from firstlight.tasks.ingest.stages import ingest_inputs, read_users
from firstlight.tasks.models.fitting import (
    ModelFolders,
    describe_catalogue,
    fit_known_items,
    sources_of,
)
from firstlight.tasks.models.sources import Sources
from firstlight.tasks.models.stages import prepare_scorer
from firstlight.tasks.ranking.stages import (
    build_constraints,
    cap_columns,
    choose_now,
    guarantee_exposure,
    merge_shards,
    rank_users,
)
from firstlight.tasks.serving.saved import part_paths


@dataclass(frozen=True)
class Fitted:
    """The folders of the stages between ingestion and ranking."""

    split: Path
    chosen: Path
    constraints: Path
    sources: Sources
    scorer: Path
    similar: Path
    model_parts: dict[str, Path]


def ingest(workspace: Workspace[Any]) -> tuple[Path, Path]:
    """Read the log and the catalogue."""
    return ingest_inputs(workspace.locate_inputs(), workspace.settings)


def ingest_users(workspace: Workspace[Any], log: Path) -> Path | None:
    """Read the table of users, if there is one."""
    settings = workspace.settings
    if not settings.users:
        return None
    source = workspace.attempt("locate_users", lambda: locate_users(settings, workspace.private))
    workspace.inputs |= {str(path): file_digest(path) for path in source.files}
    return read_users(source, log, settings)


def choose(split: Path, settings: Settings, users: Path | None = None) -> Path:
    """Choose the candidates as of this moment. A mistake in a business rule shows here."""
    cap_columns(split, settings)
    return choose_now(split, users, settings)


def fit(
    split: Path,
    settings: Settings,
    with_similar: bool = False,
    saved: ModelFolders | None = None,
    chosen: Path | None = None,
) -> Fitted:
    """Fit the chosen method, or take a saved model, and ready it for today's candidates."""
    chosen = chosen or choose(split, settings)
    model = saved or fit_known_items(split, settings)
    described = describe_catalogue(split, model, settings)
    sources = sources_of(split, model, described, chosen)
    constraints = build_constraints(split, chosen, sources, settings)
    prepared = prepare_scorer(sources, with_similar)
    parts = part_paths(split, model, described, chosen)
    return Fitted(
        split, chosen, constraints, sources, prepared / "scorer", prepared / "similar", parts
    )


def rank(fitted: Fitted, settings: Settings, n_shards: int = 1) -> Path:
    """Make the lists and audiences. They are the same for any number of shards."""
    scorer, split, constraints = fitted.scorer, fitted.split, fitted.constraints
    rank_shard = partial(rank_users, scorer, split, constraints, settings, n_shards=n_shards)
    ranked = rank_shard() if n_shards == 1 else merge_shards(spread(rank_shard, range(n_shards)))
    if settings.min_exposure:
        return guarantee_exposure(ranked, scorer, split, fitted.chosen, constraints, settings)
    return ranked
