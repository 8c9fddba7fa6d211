"""The default method, from input files to scores and published rows."""

import json

import numpy as np
import pandas as pd
import pytest

from firstlight.flows import dag
from firstlight.flows.runtime.workspace import locked_workspace
from firstlight.flows.settings import Settings
from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Catalogue
from firstlight.tasks.ingest.stages import separate_items
from firstlight.tasks.models.registry import load_scorer
from tests.tasks.models.test_contract import Built, save_inputs

N_TASTES, N_KNOWN, N_NEW, N_USERS = 4, 240, 40, 200


def world():
    """Item n and user n have taste n % 4. Each column but `noise` gives the item's away."""
    generator = np.random.default_rng(0)
    numbers = np.arange(N_KNOWN + N_NEW)
    tastes = numbers % N_TASTES

    def some(prefix, count):
        return [f"{prefix}{each}" for each in generator.integers(count, size=len(numbers))]

    items = pd.DataFrame(
        {
            "item_id": numbers.astype(str),
            "department": [f"d{taste}" for taste in tastes],
            "tags": [[f"t{taste}", tag] for taste, tag in zip(tastes, some("x", 9), strict=True)],
            **{f"is_{taste}": tastes == taste for taste in range(N_TASTES)},
            "price": 10 * tastes + generator.random(len(numbers)) * 9,
            "released": pd.to_datetime(400 * tastes + numbers % 60, unit="D"),
            "description": [
                f"A fine thing for lovers of w{taste} and {word}"
                for taste, word in zip(tastes, some("v", 200), strict=True)
            ],
            "embedding": list(np.eye(8)[tastes] + generator.normal(0, 0.2, (len(numbers), 8))),
            "noise": some("n", 6),
        }
    )
    is_own = np.arange(N_USERS)[:, None] % N_TASTES == tastes
    users, rows = np.nonzero(generator.random(is_own.shape) < np.where(is_own, 0.25, 0.03))
    ratings = generator.integers(1, 3, len(users)) + 3 * is_own[users, rows]
    log = pd.DataFrame({"user_id": users.astype(str), "item_id": rows.astype(str)})
    log["rating"] = ratings
    return log[rows < N_KNOWN], items, log[rows >= N_KNOWN]


LOG, ITEMS, HIDDEN = world()


def build(folder, log=LOG, items=ITEMS, **chosen):
    settings = Settings(**save_inputs(folder, log, items), **chosen)
    with locked_workspace(settings, "run") as workspace:
        split = separate_items(*dag.ingest(workspace), settings)
        fitted = dag.fit(split, settings)
    item_ids = store.load(Catalogue, split / "catalogue").items["item_id"]
    built = Built(
        load_scorer(fitted.scorer),
        fitted.sources.today().interactions,
        list(pd.read_parquet(split / "users.parquet")["user_id"]),
        item_ids.take(np.load(fitted.sources.candidates)).to_pylist(),
    )
    built.summary = json.loads((fitted.sources.model / "summary.json").read_text())
    return built


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build(tmp_path_factory.mktemp("blend"))


def share_of_own_taste(table):
    best = table.idxmax(axis=1)
    return np.mean(best.astype(int) % N_TASTES == best.index.astype(int) % N_TASTES)


@pytest.mark.parametrize(
    "columns",
    [
        ["department"],
        ["tags"],
        [f"is_{taste}" for taste in range(N_TASTES)],
        ["price"],
        ["released"],
        ["description"],
        ["embedding"],
    ],
    ids=lambda columns: columns[0],
)
def test_any_kind_of_column_reveals_a_taste(columns, tmp_path):
    assert share_of_own_taste(build(tmp_path, use_columns=[*columns, "noise"]).table()) > 0.9


@pytest.mark.parametrize(
    "extra", [{}, {"count": lambda log: log.index % 5 + 1}], ids=["clicks", "counts"]
)
def test_clicks_and_counts_reveal_a_taste(extra, tmp_path):
    log = LOG.drop(columns="rating").assign(**extra)
    assert share_of_own_taste(build(tmp_path, log).table()) > 0.9


def test_it_measures_itself_and_gives_noise_no_worth(built):
    holdout = built.summary["holdout"]
    assert holdout["ndcg"] > 2 * holdout["random_ndcg"]
    assert built.summary["column_worth"]["noise"] < 0.1
    assert sum(built.summary["column_worth"].values()) == pytest.approx(1)


def test_row_order_threads_units_and_other_new_items_change_no_score(built, tmp_path):
    later = ITEMS.tail(9).assign(item_id=list("abcdefghi"), department="unheard of", price=1e6)
    items = pd.concat([ITEMS, later]).assign(price=lambda items: items["price"] * 100)
    log, items = (table.sample(frac=1, random_state=0) for table in (LOG, items))
    other = build(tmp_path, log, items, threads=1).table()
    pd.testing.assert_frame_equal(other[built.item_ids], built.table(), rtol=1e-5, atol=1e-5)


def test_the_named_item_is_the_like_whose_removal_costs_most(built):
    regrets = []
    for user in range(30):
        history = built.history.of_users([user])
        scores = built.scorer.scores(history)[0]
        top = np.argsort(-scores)[:5].astype(np.int32)
        named = built.scorer.reasons(history, np.zeros(5, np.int32), top).because_rows
        losses = {
            row: scores[top] - built.scorer.scores(history.where(history.item_rows != row))[0, top]
            for row in history.item_rows[history.is_like]
        }
        for place, row in enumerate(named):
            assert losses[row][place] > 0
            regrets.append(1 - losses[row][place] / max(each[place] for each in losses.values()))
    # The choice leaves out how the other likes are reweighted, so near ties may fall either way.
    assert np.mean(regrets) < 0.1


def test_predicted_ratings_beat_each_users_mean(built):
    pairs = HIDDEN.assign(
        user=pd.Index(built.user_ids).get_indexer(HIDDEN["user_id"]),
        item=pd.Index(built.item_ids).get_indexer(HIDDEN["item_id"]),
    ).sort_values("user")
    predicted = built.scorer.ratings(built.history, pairs["user"].values, pairs["item"].values)
    means = pairs["user_id"].map(LOG.groupby("user_id")["rating"].mean())
    assert (pairs["rating"] - predicted).abs().mean() < 0.8 * (pairs["rating"] - means).abs().mean()


def test_a_signal_can_be_left_out(tmp_path):
    summary = build(tmp_path, without_signals=["taste", "rules"]).summary
    assert {"taste", "rules", "neighbours"} & set(summary["signal_worth"]) == {"neighbours"}


FILMS = pd.DataFrame(
    [(f"{genre} {n}", genre) for genre in ("horror", "comedy") for n in (1, 2, 3, "new")]
    + [("blank", None)],
    columns=["item_id", "genre"],
)


def lists_for(run_pipeline, ratings, films=FILMS, **chosen):
    rows = [(user, *rated) for user, each in ratings.items() for rated in each.items()]
    log = pd.DataFrame(rows, columns=["user_id", "item_id", "rating"])
    folder = run_pipeline(log, films, **chosen)
    lists = pd.read_parquet(folder / "recommendations.parquet").sort_values("rank")
    return {user: rows.set_index("item_id") for user, rows in lists.groupby("user_id")}, folder


def fan_of(genre, rating=5):
    return {f"{genre} {n}": rating for n in (1, 2, 3)}


def test_two_users_get_their_own_genres_and_are_told_of_fixed_weights(run_pipeline):
    lists, folder = lists_for(run_pipeline, {"a": fan_of("horror"), "b": fan_of("comedy")})
    assert (lists["a"].index[0], lists["b"].index[0]) == ("horror new", "comedy new")
    first = lists["a"].iloc[0]
    assert first["reason"] == f"Same genre as horror ({first['because_item_id']}): horror"
    assert first["because_item_id"] in fan_of("horror")
    assert "fixed weights" in (folder / "manifest.json").read_text()


def test_dislikes_do_not_count_as_likes(run_pipeline):
    lists, _ = lists_for(run_pipeline, {"a": fan_of("horror", 1) | fan_of("comedy")})
    assert lists["a"].index[0] == "comedy new"


def test_rows_without_personal_evidence_say_so(run_pipeline):
    ratings = {"a": fan_of("horror"), "b": fan_of("comedy"), "grump": fan_of("comedy", 1)}
    lists, _ = lists_for(run_pipeline, ratings)
    grump, blank = lists["grump"], lists["a"].loc["blank"]
    assert len(grump) == 3 and grump["is_fallback"].all() and grump["because_item_id"].isna().all()
    assert "popular" in grump.loc["horror new", "reason"]
    assert np.isfinite(blank["score"]) and blank["is_fallback"] and "Nothing" in blank["reason"]


def test_an_unknown_brand_leaves_the_genre_to_go_by(run_pipeline):
    films = FILMS.assign(brand=["Owl", "Owl", "Lark", "Wren"] * 2 + [None])
    lists, _ = lists_for(run_pipeline, {"a": fan_of("horror"), "b": fan_of("comedy")}, films)
    assert lists["a"].index[0] == "horror new"


def test_the_whole_catalogue_is_ranked_without_seen_items(run_pipeline):
    ratings = {"a": {"horror 1": 5, "comedy 1": 0}, "b": fan_of("horror"), "c": fan_of("comedy")}
    lists, _ = lists_for(run_pipeline, ratings, candidates="all", variety=False)
    assert set(lists["a"].index) == set(FILMS["item_id"]) - {"horror 1", "comedy 1"}
    assert set(lists["a"].index[:3]) == {"horror 2", "horror 3", "horror new"}


def test_an_audience_is_not_just_the_heavy_users(run_pipeline):
    comedies = pd.DataFrame({"item_id": [f"comedy {n}" for n in range(4, 97)], "genre": "comedy"})
    films = pd.concat([FILMS, comedies, pd.DataFrame([{"item_id": "horror 4", "genre": "horror"}])])
    heavy = {item: 5 for item in films["item_id"] if item[-1].isdigit()}
    _, folder = lists_for(run_pipeline, {"light": fan_of("horror"), "heavy": heavy}, films)
    first = pd.read_parquet(folder / "audiences.parquet").query("rank == 1").set_index("item_id")
    assert first["user_id"][["horror new", "comedy new"]].tolist() == ["light", "heavy"]


def test_a_number_that_never_varies_is_no_reason(run_pipeline):
    films = FILMS.assign(size=3.0)
    lists, _ = lists_for(run_pipeline, {"a": fan_of("horror"), "b": fan_of("comedy")}, films)
    assert not lists["a"]["reason"].str.contains("size").any()


def test_braces_in_a_value_stay_text(run_pipeline):
    films = FILMS.assign(genre=[[f"{{item}} {genre}"] for genre in FILMS["genre"]])
    lists, _ = lists_for(run_pipeline, {"a": fan_of("horror"), "b": fan_of("comedy")}, films)
    assert lists["a"]["reason"]["horror new"].endswith(": {item} horror")


def test_one_known_item_is_enough(run_pipeline):
    lists, _ = lists_for(run_pipeline, {"a": {"horror 1": 5}})
    assert lists["a"].index[0].startswith("horror")
