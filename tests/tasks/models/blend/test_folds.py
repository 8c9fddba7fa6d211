"""No fold, and no replayed night, learns from what it hides."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from firstlight.tasks.core.dataset import NewRule
from firstlight.tasks.ingest.merging import merge_events
from firstlight.tasks.ingest.records import Log
from firstlight.tasks.ingest.recurrences import interactions_before, with_repeats
from firstlight.tasks.models.blend.folds import catalogue_folds, random_folds
from firstlight.tasks.models.blend.replay import DAY, Replay

N_USERS, N_ITEMS = 400, 100
ROWS = np.arange(N_ITEMS)
seeds = st.integers(0, 2**16)


def events(seed, until=np.inf):
    """Item n comes out on day n. It is bought, and at times bought again or returned, for weeks."""
    generator = np.random.default_rng(seed)
    pairs = np.nonzero(generator.random((N_USERS, N_ITEMS)) < 0.1)
    repeats = generator.integers(1, 4, len(pairs[0]))
    users, items = (np.repeat(each, repeats) for each in pairs)
    times = items * DAY + generator.integers(0, 20 * DAY, len(items))
    counts = generator.choice(np.float32([1, 1, 2, -1]), len(items))
    order = np.lexsort((times, items, users))
    order = order[times[order] < until]
    return Log(
        pa.table({"key": np.arange(N_USERS, dtype=np.uint64)}),
        pa.table({"item_id": ROWS}),
        np.searchsorted(users[order], np.arange(N_USERS + 1)),
        items[order].astype(np.int32),
        counts=counts[order],
        times=times[order],
    )


def history(seed, until=np.inf):
    log = events(seed, until)
    return with_repeats(merge_events(log, ROWS, N_ITEMS, None), log, ROWS)


def cells(interactions, rows=ROWS):
    return set(zip(interactions.user_rows(), rows[interactions.item_rows], strict=True))


@given(seeds, st.integers(5, 110))
def test_the_log_before_a_time_is_the_log_that_ended_then(seed, day):
    ended_then = replace(history(seed, until=day * DAY), repeats=None)
    np.testing.assert_equal(vars(interactions_before(history(seed), day * DAY)), vars(ended_then))


@given(seeds)
def test_a_random_fold_learns_nothing_from_its_hidden_items(seed):
    folds = [fold for run in random_folds(history(seed)) for fold in run]
    assert sorted(np.concatenate([fold.candidates for fold in folds])) == list(ROWS)
    for fold in folds:
        assert len(fold.truth.item_rows) > 0
        assert not np.isin(fold.history.item_rows, fold.candidates).any()


@given(seeds)
def test_early_likes_without_times_are_never_also_the_truth(seed):
    log = history(seed)
    for fold in [*next(random_folds(log, NewRule("users", users=9))), *catalogue_folds(log)]:
        assert np.isin(fold.history.item_rows, fold.candidates).any()
        assert cells(fold.history).isdisjoint(cells(fold.truth, fold.candidates))


@given(seeds)
def test_a_night_holds_the_launches_of_the_last_month_and_the_coming_week(seed):
    replay = Replay(history(seed), ROWS * float(DAY))
    nights = replay.nights(NewRule("date_added", 30), 7 * DAY, whole_catalogue=False)
    assert nights
    for night in nights:
        day = night.clock.now // DAY
        assert list(night.candidates) == list(range(day - 30, day + 7))
        assert night.history.last_times.max() < night.clock.now <= night.truth.first_times.min()


@given(seeds)
def test_a_season_hides_the_items_first_seen_in_it(seed):
    seasons = list(Replay(history(seed), np.full(N_ITEMS, np.nan)).seasons(DAY))
    assert len(seasons) == 2
    for season in seasons:
        assert not np.isin(season.history.item_rows, season.candidates).any()
        assert season.history.last_times.max() < season.truth.first_times.min()
