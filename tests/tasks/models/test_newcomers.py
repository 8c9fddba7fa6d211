"""Lists for users who are only in the table of users, and for visitors who are nowhere."""

import numpy as np
import pandas as pd
import pytest

from firstlight.tasks import Recommender
from firstlight.tasks.models.visitors import for_visitors
from tests.shop import rows
from tests.tasks.models.test_contract import GENRES, planted
from tests.tasks.ranking.tables import ranker_of
from tests.tasks.test_recommender import NEW, assert_gives_the_runs_rows

LOG, KNOWN = planted(n_users=240)
ITEMS = pd.concat([KNOWN, NEW[KNOWN.columns]])
NEWCOMERS = [f"{genre} newcomer {n}" for genre in GENRES for n in range(6)]


def users_with(clubs_of):
    user_ids = pd.Series([*LOG.user_id.unique(), *NEWCOMERS])
    return pd.DataFrame({"user_id": user_ids, "club": clubs_of(user_ids)})


def test_telling_attributes_give_newcomers_lists_under_the_rules(run_pipeline, tmp_path):
    users_with(lambda ids: ids.str.split().str[0]).to_csv(tmp_path / "users.csv", index=False)
    (tmp_path / "bans.csv").write_text("user_id\nwar newcomer 0\n")
    settings = {"never_show": tmp_path / "bans.csv", "control_share": 0.3, "top": 2}

    run = run_pipeline(LOG, ITEMS, users=tmp_path / "users.csv", **settings)

    lists = pd.read_parquet(run / "recommendations.parquet").query("user_id in @NEWCOMERS")
    treated = lists[lists.arm == "treatment"]
    assert set(lists.user_id) == set(NEWCOMERS) - {"war newcomer 0"}
    assert 0 < len(treated) < len(lists)
    assert (treated.user_id.str.split().str[0] == treated.item_id.str.split().str[1]).all()
    assert len(rows(run, "from user_list('comedy newcomer 1')")) == 2
    assert rows(run, "from audiences where user_id like '%newcomer%'") == []
    model = Recommender.load(run / "model")
    assert_gives_the_runs_rows(model, run)
    one = treated.user_id.iloc[-1]
    assert model.recommend(one, new_items=NEW).item_id.tolist() == treated.item_id[-2:].tolist()


@pytest.mark.slow
def test_attributes_that_tell_nothing_leave_newcomers_the_default_list():
    users = users_with(lambda ids: np.random.default_rng(0).choice(list("abcd"), len(ids)))

    model = Recommender(top=2).fit(LOG, ITEMS, users)

    assert not set(model.recommend().user_id) & set(NEWCOMERS)
    assert model.recommend(NEWCOMERS[0]).item_id.tolist() == model.default_list().item_id.tolist()
    assert any("18 users without a history get the default list" in note for note in model.notes)


def test_a_visitor_scores_as_the_average_user_whose_missing_scores_are_their_lowest():
    ranker = ranker_of([[1, 3, 2], [5, -np.inf, 3]])

    scores = for_visitors(ranker.scorer, ranker.history).scores(ranker.history.of_nobody(1))

    assert scores.tolist() == [[(1 + 5) / 2, (3 + 3) / 2, (2 + 3) / 2]]
