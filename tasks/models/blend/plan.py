"""Choose the folds that resemble the runs that a model is for."""

from dataclasses import dataclass
from itertools import islice

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.models.blend.folds import (
    MIN_ITEMS,
    ValidationFold,
    catalogue_folds,
    random_folds,
)
from firstlight.tasks.models.blend.replay import Replay, horizon_for
from firstlight.tasks.models.inputs import KnownItems

# With fewer users who liked a replayed candidate, the log has no launches to learn from.
_MIN_REPLAYED_USERS = 200
_NIGHTS_PER_BASIS = 12
_HELD_OUT_NIGHTS = 1 / 5


@dataclass(frozen=True)
class Plan:
    """The folds to learn from.

    Attributes:
        how: For the report.
        horizon: Seconds that a list looks ahead; None if time plays no part.
        runs: The folds of a run share the basis of the first, as the nights that follow a saved
            model do.
        held_out: The folds on which the mix is measured, before it learns from them too.
    """

    how: str
    horizon: int | None
    runs: list[list[ValidationFold]]
    held_out: list[ValidationFold]


def plan_folds(history: Interactions, known: KnownItems, *, whole_catalogue: bool) -> Plan:
    rule = known.new_rule
    has_early_likes = whole_catalogue or rule.by != "untouched"
    horizon = horizon_for(rule) if has_early_likes and history.first_times is not None else None
    if history.n_items < MIN_ITEMS:
        return Plan("", horizon, [], [])

    replay = Replay(history, known.added_times)
    if horizon and _are_enough(
        nights := replay.nights(rule, horizon, whole_catalogue=whole_catalogue)
    ):
        n_runs = -(-len(nights) // _NIGHTS_PER_BASIS)
        size = -(-len(nights) // n_runs)
        runs = [nights[start : start + size] for start in range(0, len(nights), size)]
        n_held = max(round(_HELD_OUT_NIGHTS * len(nights)), 1)
        return Plan("by replaying nights", horizon, runs, nights[-n_held:])

    if history.first_times is not None and not whole_catalogue:
        season_horizon = horizon or replay.season_horizon()
        if _are_enough(seasons := list(replay.seasons(season_horizon))):
            # A few hits dominate any season's launches. One random fifth steadies the weights.
            runs = [[fold] for fold in seasons] + list(islice(random_folds(history), 1))
            return Plan("mostly by time", season_horizon, runs, seasons[:1])

    if whole_catalogue:
        runs = [catalogue_folds(history)]
    else:
        # Where the log has times, the priors of the signals of time speak for early likes.
        runs = list(random_folds(history, rule if has_early_likes and not horizon else None))
    return Plan("at random", horizon, runs, runs[-1][-1:])


def _are_enough(folds: list[ValidationFold]) -> bool:
    return sum(len(fold.judged_users) for fold in folds) >= _MIN_REPLAYED_USERS
