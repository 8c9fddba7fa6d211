"""What `blend` makes of time and of early likes, in shops where only those can help."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from firstlight.tasks import Recommender
from firstlight.tasks.models.blend import model, plan
from firstlight.tasks.models.blend.signal_weights import SignalWeights
from tests.tasks.models.blend.test_signals import alone
from tests.tasks.models.blend.worlds import (
    DAY,
    N_DAYS,
    N_TASTES,
    START,
    departments,
    drawn,
    is_own_taste,
    launches,
    night_of,
)

PAST, ITEMS, WEEK = night_of(*launches())
TONIGHT = START + (N_DAYS - 7) * DAY


@pytest.fixture(autouse=True)
def few_nights(monkeypatch):
    monkeypatch.setattr("firstlight.tasks.models.blend.replay._MAX_NIGHTS", 6)


def lists(log=PAST, items=ITEMS, **chosen):
    return Recommender(**{"top": 5, "variety": False, **chosen}).fit(log, items).recommend()


def hits(listed, week=WEEK):
    return len(listed.merge(week, on=["user_id", "item_id"]))


def share_of_own_taste(listed):
    best = listed.query("rank == 1")
    return np.mean(best["user_id"].astype(int) % N_TASTES == best["item_id"].astype(int) % N_TASTES)


def test_it_beats_trending_and_a_shift_by_a_year_changes_no_list():
    listed = lists()
    assert hits(listed) > 1.5 * hits(lists(method="trending"))
    later = lists(
        PAST.assign(timestamp=PAST["timestamp"] + 365 * DAY),
        ITEMS.assign(added_at=ITEMS["added_at"] + pd.Timedelta(days=365)),
    )
    pd.testing.assert_frame_equal(later, listed)


def test_first_users_alone_find_a_taste():
    assert share_of_own_taste(lists(**alone("first-users"))) > 0.9


def test_first_users_count_in_a_log_without_times():
    # Two new items with no attributes, each found by a few users of one taste.
    log, _ = drawn(np.where(is_own_taste(), 0.25, 0.01))
    items = pd.DataFrame({"item_id": [*departments()["item_id"], "1000", "1001"]})
    early = [(str(user), str(1000 + user % N_TASTES)) for user in (0, 4, 8, 1, 5, 9)]
    listed = lists(pd.concat([log, pd.DataFrame(early, columns=log.columns)]), items, new_until=4)
    fans = listed[listed["user_id"].astype(int).isin([*range(12, 200, 4), *range(13, 200, 4)])]
    assert share_of_own_taste(fans[fans["item_id"].isin(["1000", "1001"])].assign(rank=1)) > 0.9
    assert len(fans.query("item_id == '1000'")) > 40


def test_the_whole_catalogue_is_ranked_by_who_has_each_item():
    log, _ = drawn(np.where(is_own_taste(), 0.25, 0.01))
    assert share_of_own_taste(lists(log, departments()[["item_id"]], candidates="all")) > 0.9


def test_the_trend_alone_prefers_likes_of_late_to_more_likes_long_ago():
    rivals = pd.DataFrame({"item_id": ["rising", "fading"], "colour": "red"})
    rivals["added_at"] = pd.to_datetime(TONIGHT - 28 * DAY, unit="s")
    likes = [(str(user), "rising", TONIGHT - DAY) for user in range(10)]
    likes += [(str(user), "fading", TONIGHT - 27 * DAY) for user in range(20)]
    log = pd.concat([PAST, pd.DataFrame(likes, columns=PAST.columns)])
    listed = lists(log, pd.concat([ITEMS, rivals]), top=100, **alone("trend"))
    rows = listed.query("user_id == '99'").set_index("item_id")
    assert rows["score"]["rising"] > rows["score"]["fading"] + 0.5
    assert rows["reason"]["rising"] == "Trending now" != rows["reason"]["fading"]


def test_the_launch_alone_learns_how_fast_this_log_fades():
    def median_age(fade_days):
        past, items, _ = night_of(*launches(fade_days=fade_days))
        return (
            N_DAYS - 7 - lists(past, items, **alone("launch"))["item_id"].astype(int).median() / 2
        )

    assert median_age(1) < 3 < median_age(200) - 3


def test_appetite_alone_gives_new_items_to_those_who_take_them_early():
    log, items = launches(n_users=600)
    is_keen = log["user_id"].astype(int) % 8 < 4
    waits = np.random.default_rng(0).uniform(0, 3, len(log)) + np.where(is_keen, 0, 25)
    log["timestamp"] = START + ((log["item_id"].astype(int) // 2 + waits) * DAY).astype(int)
    listed = lists(*night_of(log, items)[:2], **alone("appetite"))
    numbers = listed[["user_id", "item_id"]].astype(int)
    launch_days = (numbers["item_id"] / 2).groupby(numbers["user_id"] % 8 < 4).median()
    assert launch_days[True] > launch_days[False] + 10


def test_a_like_of_an_item_that_is_still_new_counts_in_the_history():
    items = ITEMS.assign(colour=[f"tint {item % N_TASTES}" for item in range(len(ITEMS))])
    liked = str(len(items) - 10)
    log = pd.concat([PAST, pd.DataFrame([("probe", liked, TONIGHT - DAY)], columns=PAST.columns)])
    best = lists(log, items).query("user_id == 'probe'").iloc[0]
    assert best["because_item_id"] == liked
    assert int(best["item_id"]) % N_TASTES == int(liked) % N_TASTES


def test_nothing_after_a_replayed_midnight_reaches_its_signals(monkeypatch):
    midnight, found = TONIGHT - 70 * DAY, []

    def only_that_night(*arguments, **keywords):
        whole = plan.plan_folds(*arguments, **keywords)
        nights = [fold for run in whole.runs for fold in run if fold.clock.now == midnight]
        return replace(whole, runs=[nights], held_out=[])

    def signals_of(folds, *_):
        [fold] = folds
        entries = fold.scorer.encoder.entries(fold.history)
        every_item = np.tile(np.arange(len(fold.candidates)), (fold.history.n_users, 1))
        features = [weight.evidence.values for weight in fold.items.features]
        found.append((fold.scorer.signals(entries, every_item), features))
        return model.training.LearnedMix(SignalWeights({}, {}), {})

    monkeypatch.setattr(model, "plan_folds", only_that_night)
    monkeypatch.setattr(model.training, "learn_mix", signals_of)
    monkeypatch.setattr(model.training, "MIN_LISTS", 1)
    # After the night's own week, other people do the liking, and earlier likes are repeated.
    is_later = PAST["timestamp"] > midnight + 7 * DAY
    shuffled = PAST[is_later].assign(user_id=lambda log: np.roll(log["user_id"], 17))
    repeats = PAST[PAST["timestamp"] < midnight][::3].assign(timestamp=midnight + 9 * DAY)
    last_like = pd.DataFrame([("0", "0", TONIGHT - 1)], columns=PAST.columns)
    for log in (PAST, pd.concat([PAST[~is_later], shuffled, repeats])):
        Recommender().fit(pd.concat([log, last_like]), ITEMS)
    assert np.abs(found[0][0]).sum() > 0
    np.testing.assert_equal(*found)


@pytest.mark.parametrize("column", ["department", "price"])
def test_a_blank_cell_lifts_no_item(column):
    generator = np.random.default_rng(0)
    items = departments().assign(price=generator.lognormal(size=len(departments())))
    log, _ = drawn(np.where(is_own_taste(), 0.2, 0.02) * items["price"].rank(pct=True).to_numpy())
    twins = items.tail(40).assign(item_id="twin " + items["item_id"], **{column: None})
    listed = lists(log, pd.concat([items, twins]), top=10)
    assert listed["item_id"].str.startswith("twin").mean() < 0.1


def test_a_vector_column_gives_finite_scores_on_a_log_with_times():
    vectors = np.random.default_rng(0).normal(size=(len(ITEMS), 8))
    listed = lists(items=ITEMS.assign(embedding=list(vectors)), **alone("trend"))
    assert len(listed) == 5 * PAST["user_id"].nunique()
    assert np.isfinite(listed["score"]).all()


def test_a_number_that_merely_grows_with_the_log_changes_next_to_nothing():
    items = ITEMS.assign(colour=[f"tint {item % N_TASTES}" for item in range(len(ITEMS))])
    plain, numbered = lists(items=items), lists(items=items.assign(edition=items.index * 1.5))
    assert len(plain.merge(numbered, on=["user_id", "item_id"])) > 0.97 * len(plain)
    assert not numbered["reason"].str.contains("edition").any()
