"""Choose the nights to replay, or say why items are hidden instead."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.evaluation.nights import Night, Timeline
from firstlight.tasks.ingest.schema.columns import SECONDS_A_DAY
from firstlight.tasks.models.blend.replay import horizon_for

_DOUBLINGS = 5
# A holiday, or launches that come in batches, leave some nights with nothing to judge.
_TRIES_FOR_EACH_NIGHT = 4
# A night with less of the log behind it says little about today.
_LEAST_PAST_SHARE = 0.3
_FEWEST_NIGHTS = 3


@dataclass(frozen=True)
class _Enough:
    """What a night must have: judged users, and both candidates and known items."""

    users: int
    items: int


_TELLING, _POSSIBLE = _Enough(users=30, items=10), _Enough(users=1, items=1)


@dataclass(frozen=True)
class Plan:
    """The nights, latest first, and what a reader should know. With no nights, items are hidden."""

    nights: list[Night]
    notes: list[str]


def choose_nights(
    timeline: Timeline, n_nights: int, *, whole_catalogue: bool, is_required: bool
) -> Plan:
    """Take the latest nights that can tell methods apart, at the shortest horizon that has them."""
    if timeline.log.times is None:
        if is_required:
            raise InputError("--hide-by nights needs a log with times. Use --hide-by random.")
        return Plan([], ["The log has no times, so no night could be replayed."])
    usual = max(horizon_for(timeline.rule), SECONDS_A_DAY)
    nights = _search(timeline, n_nights, usual, _TELLING, whole_catalogue)
    if len(nights) < min(n_nights, _FEWEST_NIGHTS):
        lack = (
            f"too few past nights have {_TELLING.items} candidates, as many known items, and "
            f"{_TELLING.users} users who went on to like a candidate"
        )
        if not is_required:
            return Plan([], [f"No night was replayed: {lack}. --hide-by nights takes fewer."])
        nights = _search(timeline, n_nights, usual, _POSSIBLE, whole_catalogue)
    if not nights:
        raise InputError(
            "--hide-by nights found no past night after which a user with a history liked a "
            "candidate. Give a longer log, or use --hide-by time or --hide-by random."
        )

    notes = []
    if nights[0].end - nights[0].midnight > usual:
        notes.append(
            f"That is longer than the usual {usual // SECONDS_A_DAY}-day horizon, "
            "which held too few users or candidates."
        )
    if len(nights) < n_nights:
        notes.append(f"Only {len(nights)} of the {n_nights} nights asked for could be judged.")
    if timeline.rule.by == "untouched" and not whole_catalogue:
        notes.append(
            "Only items without interactions count as new, so trending has nothing to go by. To "
            "keep a launch new for longer, give a date added, or use --first-sale-days."
        )
    return Plan(nights, notes)


def _search(
    timeline: Timeline, n_nights: int, usual: int, enough: _Enough, whole_catalogue: bool
) -> list[Night]:
    """Double the horizon until it gives all the nights. Failing that, return the most."""

    def has_enough(night: Night) -> bool:
        standing = timeline.standing(night)
        is_candidate = standing.candidates(whole_catalogue=whole_catalogue)
        return (
            min(is_candidate.sum(), standing.is_known.sum()) >= enough.items
            and timeline.judged_users(night, is_candidate) >= enough.users
        )

    times = timeline.pair_times
    start = int(np.quantile(times, _LEAST_PAST_SHARE, method="higher"))
    end = (int(times.max()) // SECONDS_A_DAY + 1) * SECONDS_A_DAY
    most: list[Night] = []
    for horizon in (usual * 2**doubling for doubling in range(_DOUBLINGS + 1)):
        midnights = range(end - horizon, start, -horizon)[: _TRIES_FOR_EACH_NIGHT * n_nights]
        tried = (Night(midnight, midnight + horizon) for midnight in midnights)
        most = max(most, list(islice(filter(has_enough, tried), n_nights)), key=len)
        if len(most) == n_nights:
            break
    return most
