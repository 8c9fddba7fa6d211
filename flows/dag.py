"""The stages in order, from read inputs to ranked lists. Every flow shares this wiring."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from firstlight.flows.runtime.workspace import Workspace
from firstlight.flows.settings import Settings
from firstlight.tasks.cache.stage import spread, together
from firstlight.tasks.features.stages import encode_items, fit_features
from firstlight.tasks.groups.mining.stages import mine_rules
from firstlight.tasks.groups.partition.stages import partition_items
from firstlight.tasks.groups.stages import fit_groups, place_items
from firstlight.tasks.ingest.stages import ingest_inputs
from firstlight.tasks.models.registry import METHODS
from firstlight.tasks.models.sources import Sources
from firstlight.tasks.models.stages import fit_model, gather_known, prepare_scorer
from firstlight.tasks.ranking.stages import (
    build_constraints,
    choose_candidates,
    guarantee_exposure,
    merge_shards,
    rank_users,
)
from firstlight.tasks.similarity.stages import find_known_neighbours, find_neighbours


@dataclass(frozen=True)
class Fitted:
    """The folders of the stages between ingestion and ranking."""

    split: Path
    rules: Path
    groups: Path
    chosen: Path
    constraints: Path
    sources: Sources
    scorer: Path
    similar: Path


def ingest(workspace: Workspace[Any]) -> tuple[Path, Path]:
    """Read the log and the catalogue."""
    return ingest_inputs(workspace.locate_inputs(), workspace.settings)


def fit(split: Path, settings: Settings, with_similar: bool = False) -> Fitted:
    """Fit the chosen method. Stages that are given only known items never see a new one."""
    history, catalogue = split / "history", split / "catalogue"
    interrelated = METHODS[settings.method].interrelated
    # First, so that a mistake in --eligible shows at once.
    chosen = choose_candidates(split, settings)

    def mine() -> tuple[Path, Path]:
        rules = mine_rules(history, settings)
        return rules, partition_items(rules, settings)

    def describe() -> tuple[Path, Path, Path]:
        fitted = fit_features(split / "known")
        known_features = fitted / "features"
        features = encode_items(fitted / "encoder", split / "attributes")
        return (
            known_features,
            features,
            find_known_neighbours(known_features, settings, interrelated),
        )

    (rules, parts), (known_features, features, known_neighbours) = together(mine, describe)
    groups, neighbours = together(
        lambda: fit_groups(history, known_features, rules, parts, settings),
        lambda: find_neighbours(
            known_features, features, catalogue, known_neighbours, settings, interrelated
        ),
    )
    placed = place_items(groups, history, features, catalogue)
    constraints = build_constraints(
        split, chosen, placed if settings.cap_by == "group" else None, settings
    )
    known = gather_known(catalogue, known_features, rules, groups, known_neighbours)
    sources = Sources(
        known=known,
        model=fit_model(history, known, settings),
        history=history,
        catalogue=catalogue,
        features=features,
        candidates=chosen / "candidates.npy",
        neighbours=neighbours,
        placed=placed,
    )
    prepared = prepare_scorer(sources, with_similar)
    return Fitted(
        split,
        rules,
        groups,
        chosen,
        constraints,
        sources,
        prepared / "scorer",
        prepared / "similar",
    )


def rank(fitted: Fitted, settings: Settings, n_shards: int = 1) -> Path:
    """Make the lists and audiences. They are the same for any number of shards."""
    scorer, split, constraints = fitted.scorer, fitted.split, fitted.constraints
    rank_shard = partial(rank_users, scorer, split, constraints, settings, n_shards=n_shards)
    ranked = rank_shard() if n_shards == 1 else merge_shards(spread(rank_shard, range(n_shards)))
    if settings.min_exposure:
        return guarantee_exposure(ranked, scorer, split, fitted.chosen, constraints, settings)
    return ranked
