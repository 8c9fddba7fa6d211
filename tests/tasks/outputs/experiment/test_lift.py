import math

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from firstlight.flows.cli import exit_status
from firstlight.tasks.ranking.arms import is_control
from tests.shop import ITEMS, RATINGS, log_of, publish, rows


def lift_of(record, treatment, control, windows=1):
    """Judge two arms, given each user's interactions with new items."""
    record.night([("ana", "old", 0, 0)], [])
    counts = [*treatment, *control]
    totals = (
        record.totals()
        .iloc[[0] * len(counts)]
        .assign(
            arm=["treatment"] * len(treatment) + ["control"] * len(control),
            new_item_interactions=counts,
            window_count=windows,
        )
    )
    return record.lift(totals).iloc[0]


def test_the_interval_is_that_of_a_ratio_of_two_means(record):
    found = lift_of(record, [0, 4] * 100, [0, 2] * 100)

    # In each arm the deviation equals the mean, so the mean's relative variance is 1 / 199.
    error = math.sqrt(2 / 199)
    assert (found.treatment_rate, found.control_rate, found.lift) == (2, 1, 1)
    assert found.lift_low == pytest.approx(2 * math.exp(-1.96 * error) - 1)
    assert found.lift_high == pytest.approx(2 * math.exp(1.96 * error) - 1)
    assert found.users_needed == math.ceil(400 * (2.8 * error / math.log(1.1)) ** 2)


@pytest.mark.parametrize(
    ("treatment", "control", "windows", "words"),
    [
        ([0] * 9, [0] * 9, 0, "has not closed. The log must grow by another 2 days"),
        ([0] * 9, [0] * 9, 1, "no user has any interactions with new items yet"),
        ([0, 1] * 5, [0, 1] * 5, 1, "number only 10. To show a lift of 10% takes about"),
        ([0, 1] * 50, [0, 1] * 50, 1, "Too little data to tell"),
        ([9, 11] * 50, [9, 11] * 50, 1, "no clear difference"),
        ([0, 4] * 100, [0, 2] * 100, 1, "raised interactions with new items by 100.0%"),
        ([0, 2] * 100, [0, 4] * 100, 1, "lowered interactions with new items by 50.0%"),
        ([1] * 50, [0] * 50, 1, "One arm has no interactions"),
        ([0, 4] * 100, [0, 2] * 60, 1, "control has 120 of 320 users, where about 160"),
        ([1] * 99, [], 1, "Do not trust"),
    ],
)
def test_the_verdict_is_in_plain_words(record, treatment, control, windows, words):
    found = lift_of(record, treatment, control, windows)

    assert words in found.verdict
    assert found.arms_have_right_sizes != found.verdict.startswith("Do not trust")


@pytest.mark.slow
@pytest.mark.parametrize("planted", [0, 0.3])
def test_the_interval_covers_the_true_lift_in_about_95_of_100_repeats(record, planted):
    """Twelve nights of 200 shops, which go through one record and are then judged apart.

    Users differ widely in appetite, a quarter arrive late, prices are skewed, items age, the log
    keeps four days, and some nights run twice.
    """
    repeats, size, share = 200, 1000, 0.2
    random = np.random.default_rng(0)
    users = np.arange(repeats * size)
    ids = pa.array(users).cast(pa.string())
    effect = np.where(is_control(ids, share, seed=0), 1, 1 + planted)
    appetite = random.gamma(0.7, 0.1 / 0.7, len(users)) * effect
    arrival = random.integers(1, 8, len(users)) * (random.random(len(users)) < 0.25)

    log = pd.DataFrame({"user": [0], "item": -1, "day": 0, "amount": 0})
    for night in range(12):
        launches = np.arange(100 * night, 100 * night + 500)
        for _ in range(2 if night % 5 == 1 else 1):
            recent, present = log[log.day > night - 4], ids.filter(arrival <= night)
            record.night(recent, launches, present, control_share=share, lift_days=3)
        buyers = np.repeat(users, random.poisson(appetite * (arrival <= night)))
        day = {
            "user": buyers,
            "item": random.choice(launches, len(buyers)),
            "day": night + random.integers(1, 25, len(buyers)) / 24,
            "amount": random.lognormal(2, 0.7, len(buyers)),
        }
        log = pd.concat([log, pd.DataFrame(day)])

    totals = record.totals()
    found = record.lift(totals.assign(experiment=totals.user_id.astype(int) // size))
    found["covers"] = (found.lift_low < planted) & (planted < found.lift_high)
    found["shows"] = found.lift_low > 0
    shares = found.groupby("measure")[["covers", "shows", "lift"]].mean()
    print(shares)
    assert len(found) == 3 * repeats
    # Chance alone spreads the share of 200 by 1.5 points, and this allows two and a half of those.
    assert shares.covers.between(0.91, 0.99).all()
    assert shares.lift.to_numpy() == pytest.approx(planted, abs=0.04)
    assert (shares.shows > 0.25).all() if planted else (shares.shows < 0.06).all()


def test_the_record_outlives_the_runs_and_is_shown(tmp_path, capsys):
    chosen = {"control_share": 0.4, "lift_days": 1, "keep_runs": 1, "method": "random"}
    ratings = dict(RATINGS)
    first = publish(tmp_path, ratings, **chosen)
    arms = dict(rows(first, "select distinct user_id, arm from recommendations"))
    # The shop's log moves on by a day with each rating, and u5's come last.
    for item in "new-h", "c2", "c3":
        ratings["u5"] = ratings["u5"] | {item: 5}
        folder = publish(tmp_path, ratings, **chosen)

    assert not first.exists()
    assert dict(rows(folder, "select user_id, arm from experiment_users")) == arms
    assert set(arms.values()) == {"treatment", "control"}
    counted = "select user_id, window_count, new_item_interactions from experiment_users"
    assert rows(folder, f"{counted} where new_item_interactions > 0") == [("u5", 3, 1)]
    assert exit_status(["show", "lift", "--out", str(tmp_path / "out")]) == 0
    assert "Too little data: users with any interactions" in capsys.readouterr().out

    (folder / "experiment/activity.parquet").write_text("damaged")
    mended = publish(tmp_path, ratings, **chosen | {"top": 1, "keep_runs": 2})
    assert rows(mended, counted) == rows(folder, counted)
    assert "was changed" in (mended / "manifest.json").read_text()


def test_without_times_the_run_says_that_it_cannot_measure(run_pipeline):
    log = log_of(RATINGS).drop(columns="timestamp")

    folder = run_pipeline(log, ITEMS, method="random", control_share=0.4)

    assert rows(folder, "from lift") == []
    assert "cannot be measured" in (folder / "manifest.json").read_text()
