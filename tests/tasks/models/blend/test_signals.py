"""Each signal, each way of weighing a history, and the learning of the mix earn their place."""

from typing import get_args

import numpy as np
import pandas as pd
import pytest

from firstlight.tasks.models.blend.settings import SignalName
from tests.tasks.models.blend.test_blend import build, share_of_own_taste
from tests.tasks.models.blend.worlds import (
    ITEM_NUMBERS,
    N_TASTES,
    N_USERS,
    departments,
    drawn,
    is_own_taste,
    of_taste,
    with_probe,
)

SIGNALS = get_args(SignalName)
OWN = is_own_taste()
WORDS = ["kettle", "scarf", "lantern", "saddle"]


def alone(signal):
    return {"without_signals": [name for name in SIGNALS if name != signal]}


def taste_of_best(built, user="probe"):
    return int(built.table().loc[user].idxmax()) % N_TASTES


@pytest.mark.parametrize(
    "signal",
    ["taste", "attributes", "profile", "groups", "neighbours", "co-likes", "interrelated", "rules"],
)
def test_a_personal_signal_alone_finds_a_taste(signal, tmp_path):
    log, _ = drawn(np.where(OWN, 0.5, 0.01))
    items = departments().assign(title=[f"{WORDS[n % N_TASTES]} number {n}" for n in ITEM_NUMBERS])
    used = ["title" if signal == "profile" else "department"]
    built = build(tmp_path, log, items, use_columns=used, **alone(signal))
    assert share_of_own_taste(built.table()) > 0.8


def test_popularity_alone_finds_the_department_that_sells(tmp_path):
    log, _ = drawn(np.tile(np.where(ITEM_NUMBERS % N_TASTES == 2, 0.2, 0.04), (N_USERS, 1)))
    scores = build(tmp_path, log, departments(), **alone("popularity")).table().iloc[0]
    sells = scores.index.astype(int) % N_TASTES == 2
    assert scores[sells].min() > scores[~sells].max()


def test_two_rare_likes_outweigh_three_that_everybody_shares(tmp_path):
    chances = np.where(OWN, 0.06, 0.002)
    chances[:, :16] = 0.5
    log = with_probe(drawn(chances)[0], of_taste(0, 3) + of_taste(1, 2, skip=10))
    assert taste_of_best(build(tmp_path, log, departments(), **alone("attributes"))) == 1


def test_three_top_ratings_outweigh_four_lukewarm_ones(tmp_path):
    log, _ = drawn(np.where(OWN, 0.1, 0.035), rating=np.where(OWN, 5, 3))
    log = with_probe(log, of_taste(0, 4) + of_taste(1, 3), rating=[3] * 4 + [5] * 3)
    assert taste_of_best(build(tmp_path, log, departments())) == 1


def test_dislikes_tip_the_balance_between_two_tastes(tmp_path):
    ratings = np.where(OWN | (np.random.default_rng(1).random(OWN.shape) < 0.4), 5, 1)
    log, _ = drawn(np.full(OWN.shape, 0.08), rating=ratings)
    log = with_probe(log, of_taste(0, 12) + of_taste(1, 3), rating=[5] * 5 + [1] * 7 + [5] * 3)
    assert taste_of_best(build(tmp_path, log, departments(), **alone("attributes"))) == 1


def test_three_late_likes_outweigh_five_early_ones(tmp_path):
    # Item n comes out on day n. Each user moves on to the next taste every 100 days.
    phases = np.random.default_rng(1).integers(400, size=(N_USERS, 1))
    is_liked = (ITEM_NUMBERS + phases) // 100 % N_TASTES == ITEM_NUMBERS % N_TASTES
    is_liked |= (ITEM_NUMBERS + phases + 30) // 100 % N_TASTES == ITEM_NUMBERS % N_TASTES
    seconds = 1_700_000_000 + 86_400 * ITEM_NUMBERS
    log, _ = drawn(np.where(is_liked, 0.4, 0.005), timestamp=np.tile(seconds, (N_USERS, 1)))
    liked = of_taste(3, 5) + of_taste(1, 3, skip=56)
    log = with_probe(log, liked, timestamp=seconds[liked])
    assert taste_of_best(build(tmp_path, log, departments())) == 1


def test_learned_weights_beat_the_fixed_ones(tmp_path, monkeypatch):
    # One kettle is enough: nobody buys twice from a department, as the fixed weights expect.
    choices = np.random.default_rng(1).integers(10, size=(N_USERS, 40))
    log, hidden = drawn(1.0 * (choices[:, ITEM_NUMBERS % 40] == ITEM_NUMBERS // 40))
    items = departments().assign(department=[f"d{item % 40}" for item in ITEM_NUMBERS])

    def hits(folder):
        folder.mkdir()
        ranks = build(folder, log, items).table().rank(axis=1, ascending=False).stack()
        return (ranks.reindex(pd.MultiIndex.from_frame(hidden)) <= 5).sum()

    learned = hits(tmp_path / "learned")
    monkeypatch.setattr("firstlight.tasks.models.blend.training.MIN_LISTS", 10**9)
    assert learned > 100 + 2 * hits(tmp_path / "fixed")
