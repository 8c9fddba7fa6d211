"""What the ranking stage expects of every registered method."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from firstlight.flows import dag
from firstlight.flows.runtime.workspace import locked_workspace
from firstlight.flows.settings import Settings
from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Catalogue, Interactions
from firstlight.tasks.ingest.stages import separate_items
from firstlight.tasks.models.base import TITLE
from firstlight.tasks.models.registry import METHODS, load_scorer
from tests.tasks.similarity.test_nearest import TABLE_3

IMPERSONAL = ("trending", "random")
GENRES = ["comedy", "horror", "war"]
NEW = [f"new {genre}" for genre in GENRES]


def planted(n_users=60, per_genre=12):
    """Each user rates most of one genre highly, and a few other items poorly."""
    rng = np.random.default_rng(0)
    items = pd.DataFrame(
        [(f"{genre} {n}", [genre, f"mood {n % 4}"]) for genre in GENRES for n in range(per_genre)],
        columns=["item_id", "genres"],
    )
    rows = []
    for user in range(n_users):
        taste = GENRES[user % len(GENRES)]
        for item_id in items["item_id"]:
            is_own = item_id.startswith(taste)
            if rng.random() < (0.7 if is_own else 0.12):
                rows.append((f"{taste} fan {user}", item_id, rng.integers(1, 3) + 3 * is_own))
    return pd.DataFrame(rows, columns=["user_id", "item_id", "rating"]), items


def save_inputs(folder, log, items):
    paths = {name: folder / f"{name}.parquet" for name in ("interactions", "items")}
    log.to_parquet(paths["interactions"])
    items.to_parquet(paths["items"])
    return paths | {"out": folder / "out"}


@dataclass
class Built:
    scorer: object
    history: Interactions
    user_ids: list
    item_ids: list

    def table(self):
        return pd.DataFrame(self.scorer.scores(self.history), self.user_ids, self.item_ids)

    def scored_pairs(self):
        return [each.astype(np.int32) for each in np.nonzero(np.isfinite(self.table().to_numpy()))]


def build(folder, method, has_ratings, more_items=(), shuffle=False, **chosen):
    log, items = planted()
    new = [(item_id, item_id.split()[1:]) for item_id in NEW] + [("blank", []), *more_items]
    items = pd.concat([items, pd.DataFrame(new, columns=items.columns)])
    log = log if has_ratings else log[log["rating"] >= 3].drop(columns="rating")
    if shuffle:
        log, items = (table.sample(frac=1, random_state=0) for table in (log, items))
    settings = Settings(**save_inputs(folder, log, items), method=method, **chosen)
    with locked_workspace(settings, "run") as workspace:
        split = separate_items(*dag.ingest(workspace), settings)
        fitted = dag.fit(split, settings)
    item_ids = store.load(Catalogue, split / "catalogue").items["item_id"]
    return Built(
        load_scorer(fitted.scorer),
        fitted.sources.today().interactions,
        list(pd.read_parquet(split / "users.parquet")["user_id"]),
        item_ids.take(np.load(fitted.sources.candidates)).to_pylist(),
    )


@pytest.fixture(scope="module", params=[True, False], ids=["ratings", "clicks"])
def has_ratings(request):
    return request.param


@pytest.fixture(scope="module", params=sorted(METHODS))
def method(request):
    return request.param


@pytest.fixture(scope="module")
def built(tmp_path_factory, method, has_ratings):
    return build(tmp_path_factory.mktemp("contract"), method, has_ratings)


def test_scores_are_a_fresh_block_of_numbers(built):
    scores = built.scorer.scores(built.history)
    assert scores.shape == (len(built.user_ids), len(NEW) + 1)
    assert scores.dtype == np.float32 and scores.flags.c_contiguous
    assert (scores < np.inf).all()
    assert not np.shares_memory(scores, built.scorer.scores(built.history))


def test_a_score_does_not_depend_on_the_other_users_of_its_block(built):
    some = built.scorer.scores(built.history.of_users(slice(7, 19)))
    np.testing.assert_allclose(some, built.table()[7:19], rtol=1e-4, atol=1e-5)


def test_a_user_without_history_breaks_nothing(built):
    nobody = built.history.where(np.zeros(len(built.history.is_like), bool))
    assert (built.scorer.scores(nobody) < np.inf).all()


def test_every_personal_method_finds_the_planted_taste(built, method):
    best = built.table()[NEW].idxmax(axis=1)
    right = np.mean([item.split()[1] == user.split()[0] for user, item in best.items()])
    assert right < 0.55 if method in IMPERSONAL else right > 0.95


def test_ratings_lie_on_the_scale_and_need_ratings(built, method, has_ratings):
    ratings = built.scorer.ratings(built.history, *built.scored_pairs())
    given = ratings[~np.isnan(ratings)]
    assert ratings.dtype == np.float32
    assert (len(given) > 0) == (has_ratings and method not in (*IMPERSONAL, "content"))
    assert ((given >= 1) & (given <= 5)).all()


def test_a_reason_names_an_item_of_the_users_own(built):
    users, candidates = built.scored_pairs()
    reasons = built.scorer.reasons(built.history, users, candidates)
    for user, row, text in zip(
        users, reasons.because_rows, reasons.sentences.to_pylist(), strict=True
    ):
        assert text
        assert row in built.history.of_users([user]).item_rows if row >= 0 else TITLE not in text


def test_row_order_threads_and_other_new_items_change_no_score(
    built, method, has_ratings, tmp_path
):
    more = [(f"later {n}", ["war", "unheard of"]) for n in range(5)]
    other = build(tmp_path, method, has_ratings, more, shuffle=True, threads=1).table()
    pd.testing.assert_frame_equal(other[built.item_ids], built.table(), rtol=1e-5, atol=1e-6)


def papers_example():
    """Tables 2 and 3 of the interrelationship mining paper."""
    ratings = [[3, 2, 4, 2], [5, 4, 5, 4], [4, 5, 1, 3], [1, 3, 1, 1], [2, 4, 2, 5]]
    log = pd.DataFrame(
        [
            (f"u{user + 1}", f"i{item + 1}", value)
            for (item, user), value in np.ndenumerate(ratings)
        ],
        columns=["user_id", "item_id", "rating"],
    )
    items = pd.DataFrame(TABLE_3, columns=["at1", "at2", "at3"])
    return log, items.assign(item_id=["i1", "i2", "i3", "i4", "i5", "ti1", "ti2"])


def assert_gives_the_papers_answer(folder):
    listed = pd.read_parquet(folder / "recommendations.parquet").query("user_id == 'u4'")
    assert list(listed.sort_values("rank")["item_id"]) == ["ti2", "ti1"]
    assert sorted(listed["predicted_rating"]) == pytest.approx([3.286, 3.643], abs=5e-4)


def test_the_pipeline_gives_the_papers_worked_example(run_pipeline):
    assert_gives_the_papers_answer(run_pipeline(*papers_example(), method="im-ibcf", neighbours=3))
