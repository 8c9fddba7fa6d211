"""The Python interface: it gives the flow's rows, and answers for rows that it has never seen."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info

from firstlight.tasks import InputError, Recommender
from firstlight.tasks.models.registry import METHODS
from tests import shop
from tests.tasks.models.test_contract import GENRES, planted

LOG, KNOWN = planted()
LOG = LOG.assign(time=pd.date_range("2025-01-01", periods=len(LOG), freq="h"))
KNOWN = KNOWN.assign(
    brand=[f"b{n % 5}" for n in range(len(KNOWN))], price=np.arange(len(KNOWN)) + 0.5
)
NEW = pd.DataFrame(
    [(f"new {genre} {n}", [genre], f"b{n}", 9.5 + n) for genre in GENRES for n in range(3)],
    columns=KNOWN.columns,
)
ITEMS = pd.concat([KNOWN, NEW], ignore_index=True)
FAN = "war fan 2"
ANSWERS = {
    "recommendations": Recommender.recommend,
    "audiences": Recommender.audience,
    "similar_items": Recommender.similar,
    "default_list": Recommender.default_list,
}


def assert_gives_the_runs_rows(model, run):
    """Only a model that the run published knows the run's id."""
    for name, answer in ANSWERS.items():
        found, published = answer(model), pd.read_parquet(run / f"{name}.parquet")
        if "run_id" in found and found["run_id"].isna().all():
            found["run_id"] = published["run_id"]
        pd.testing.assert_frame_equal(found, published, check_exact=True, obj=name)


def assert_alike(found, expected):
    """Sums over other blocks of users or items may round differently."""
    tables = (each.reset_index(drop=True) for each in (found, expected))
    pd.testing.assert_frame_equal(*tables, rtol=1e-4, atol=1e-5)


@pytest.fixture(scope="module")
def model():
    return Recommender(top=4, audience_size=6).fit(LOG, ITEMS)


RULES = {"eligible": "price < 11", "cap_by": "brand", "cap": 1, "min_exposure": 12}
RULES |= {"top": 2, "audience_size": 9, "max_audiences": 1, "control_share": 0.2}


@pytest.mark.parametrize(
    "settings",
    [
        RULES,
        pytest.param({"candidates": "all"}, marks=pytest.mark.slow),
        *(pytest.param({"method": name}, marks=pytest.mark.slow) for name in METHODS),
    ],
    ids=lambda settings: str(next(iter(settings.values()))),
)
def test_it_gives_exactly_the_flows_rows_before_and_after_saving(run_pipeline, tmp_path, settings):
    bans = tmp_path / "bans.csv"
    bans.write_text(f"user_id,item_id\n{FAN},new war 0\n,war 3\n")
    run = run_pipeline(LOG, ITEMS, never_show=bans, **settings)
    fitted = Recommender(never_show=bans, **settings).fit(LOG, ITEMS)
    fitted.save(tmp_path / "saved")
    shutil.copytree(run / "model", tmp_path / "copied")
    bans.unlink()
    shutil.rmtree(tmp_path / "out/.firstlight")

    published = Recommender.load(tmp_path / "copied")
    for each in fitted, Recommender.load(tmp_path / "saved"), published:
        assert_gives_the_runs_rows(each, run)
    lists, audiences = published.recommend(), published.audience()
    assert set(lists.run_id) == {run.name}
    assert_alike(published.recommend(FAN), lists[lists.user_id == FAN])
    assert_alike(published.audience("new war 1"), audiences[audiences.item_id == "new war 1"])
    assert "new war 0" not in set(published.recommend(FAN, new_items=NEW).item_id)


@given(st.lists(st.sampled_from(sorted(set(LOG.user_id))), max_size=4))
def test_some_users_get_their_rows_of_everybodys_in_the_order_asked(model, user_ids):
    everybody = model.recommend()
    expected = [everybody[everybody.user_id == each] for each in dict.fromkeys(user_ids)]
    assert_alike(model.recommend(user_ids), pd.concat([everybody[:0], *expected]))


@pytest.mark.parametrize(
    "method",
    ["blend", *(pytest.param(name, marks=pytest.mark.slow) for name in METHODS if name != "blend")],
)
def test_a_row_that_arrives_later_scores_as_it_would_have_in_the_catalogue(model, method):
    settings = {"top": 4, "audience_size": 6, "method": method}
    whole = model if method == "blend" else Recommender(**settings).fit(LOG, ITEMS)
    without, arrivals = Recommender(**settings).fit(LOG, KNOWN), NEW[::-1]

    assert without.recommend().empty
    for each in without, whole:
        assert_alike(each.recommend(new_items=arrivals), whole.recommend())
        assert_alike(each.audience(new_items=arrivals), whole.audience())
        similar = each.similar(new_items=arrivals)
        assert_alike(similar, whole.similar(similar.item_id))


def test_arrivals_may_be_any_kind_of_table_or_a_file(model, tmp_path):
    arrivals = pd.DataFrame({"item_id": [7], "genres": ["war"], "brand": ["b1"], "price": [3.5]})
    arrivals.to_csv(tmp_path / "arrivals.csv", index=False)
    expected = model.audience(new_items=arrivals)

    assert set(expected.item_id) == {"7"}
    assert expected.user_id.str.startswith("war").all()
    for form in (
        arrivals.astype({"brand": "category"}).set_index("item_id"),
        pl.from_pandas(arrivals).lazy(),
        pa.table(arrivals),
        arrivals.to_dict("records"),
        arrivals.to_dict("records")[0],
        tmp_path / "arrivals.csv",
    ):
        pd.testing.assert_frame_equal(model.audience(new_items=form), expected)


def test_a_history_is_read_as_the_log_was(model):
    own = LOG[LOG.user_id == FAN]
    found = model.recommend(history=own.assign(user_id="again"))

    assert_alike(found.assign(user_id=FAN), model.recommend(FAN))


def test_a_visit_needs_only_its_items_and_is_not_shown_them_again(model):
    found = model.recommend(
        history=[{"item_id": each} for each in ("horror 1", "new horror 0", "?")]
    )

    assert set(found.user_id) == {"visitor"}
    assert set(found.item_id[:2]) == {"new horror 1", "new horror 2"}
    assert "new horror 0" not in set(found.item_id)


@pytest.mark.parametrize("method", ["im-ibcf", "blend"])
def test_a_user_whom_it_never_saw_gets_the_default_list(model, method):
    if method != "blend":
        model = Recommender(method=method, top=4).fit(LOG, ITEMS)
    found, default = model.recommend(["stranger", FAN]), model.default_list()

    assert len(default) == 4
    assert_alike(found[:4][default.columns], default)
    assert found.is_fallback[:4].all()
    assert set(found.user_id[4:]) == {FAN}


def test_nothing_to_go_by_is_no_error(model):
    for visit in [], LOG[:0], ["unheard of"]:
        assert_alike(model.recommend(history=visit)[["item_id"]], model.default_list()[["item_id"]])
    for answer in ANSWERS.values():
        assert list(answer(model, new_items=[])) == list(answer(model, new_items=NEW))
        assert answer(model, new_items=[]).empty


def test_polars_arrow_and_files_fit_the_same_model(tmp_path):
    log, items = shop.log_of(shop.RATINGS), shop.ITEMS
    log.to_csv(tmp_path / "log.csv", index=False)
    tags = pd.DataFrame({"item_id": ["h1", "new-c"], "tag": "scary"})
    settings = shop.SETTINGS | {"use_columns": []}
    first = Recommender(**settings).fit(pl.from_pandas(log), pa.table(items), attributes=tags)
    second = Recommender(**settings).fit(
        tmp_path / "log.csv", pl.from_pandas(items), attributes=[tags]
    )

    pd.testing.assert_frame_equal(first.recommend(), second.recommend())
    assert any("'tag'" in note for note in first.notes)


def test_only_eligible_users_join_audiences_and_their_table_is_not_saved(tmp_path):
    user_ids = sorted(shop.RATINGS)
    users = pd.DataFrame(
        {"user_id": user_ids, "email": [f"{each}@example.org" for each in user_ids]}
    )
    users["has_consent"] = users.user_id != "u1"
    model = Recommender(**shop.SETTINGS, eligible_users="has_consent")
    model.fit(shop.log_of(shop.RATINGS), shop.ITEMS, users).save(tmp_path)
    loaded = Recommender.load(tmp_path)

    assert set(loaded.audience().user_id) == set(user_ids) - {"u1"}
    assert set(loaded.audience(new_items=shop.ITEMS[6:7]).user_id) == {"u2", "u5"}
    assert len(loaded.recommend("u1"))
    for path in tmp_path.rglob("*.parquet"):
        assert "example.org" not in pd.read_parquet(path).to_csv()


def test_threads_may_ask_at_once(model):
    user_ids = sorted(set(LOG.user_id))[:8]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda each: model.recommend(each, new_items=NEW), user_ids))

    assert_alike(pd.concat(found), model.recommend(user_ids))


def test_a_loaded_model_takes_other_rules_but_not_another_fit(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = Recommender.load(tmp_path / "model", top=1, eligible="brand = 'b2'")
    loaded.save(tmp_path / "model")

    assert Recommender.load(tmp_path / "model").recommend(FAN).item_id.tolist() == ["new war 2"]
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    with pytest.raises(InputError, match="like_from was settled when the model was fitted"):
        Recommender.load(tmp_path / "model", like_from=5)


def test_saving_replaces_nothing_but_a_model(model, tmp_path):
    model.save(tmp_path / "model")
    (tmp_path / "model/notes.txt").write_text("mine")

    for folder in tmp_path, tmp_path / "model", tmp_path / "model/notes.txt":
        with pytest.raises(InputError, match="something other than a saved model"):
            model.save(folder)
    assert (tmp_path / "model/notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: Recommender(tops=3), r"no setting 'tops'\. Did you mean top\?"),
        (lambda _: Recommender(top=0), "top: .* greater than or equal to 1"),
        (lambda _: Recommender().recommend(), "not fitted"),
        (lambda _: Recommender().fit(LOG), "with items or attributes"),
        (lambda _: Recommender().fit(5, ITEMS), "interactions \\(int\\) is no table"),
        (
            lambda _: Recommender().fit(LOG.rename(columns={"user_id": "x"}), ITEMS),
            "^interactions.* user_column",
        ),
        (lambda _: Recommender(like_from=9).fit(LOG, ITEMS), "with like_from"),
        (lambda _: Recommender(eligible="stock > 0").fit(LOG, ITEMS), "^eligible='stock > 0'"),
        (lambda model: model.recommend(NEW), "user_ids takes ids, and this is a table"),
        (lambda model: model.recommend(new_items="no.csv"), "path given to new_items"),
        (lambda model: model.recommend([None]), "user_ids holds an empty id"),
        (lambda model: model.audience("war 1"), "candidates='all'"),
        (lambda model: model.similar("unheard of"), "Pass its row as new_items"),
        (lambda model: model.similar(new_items=NEW[["brand"]]), "column 'item_id'"),
    ],
)
def test_errors_name_arguments_and_not_flags(model, call, message):
    with pytest.raises(InputError, match=message) as raised:
        call(model)
    assert "--" not in str(raised.value)


def test_the_libraries_keep_their_threads(model):
    before = threadpool_info()
    model.audience(new_items=NEW)
    assert threadpool_info() == before


@pytest.mark.slow
def test_it_needs_no_prefect_and_leaves_nothing_behind(tmp_path):
    script = """
import json, os, sys, numpy
from firstlight.data import SAMPLE
from firstlight.tasks import Recommender
def state():
    return dict(os.environ), numpy.geterr(), numpy.random.get_state()[1].tolist(), os.getcwd()
before = state()
rows = Recommender(top=1).fit(SAMPLE / "interactions.csv", SAMPLE / "items.csv").recommend()
print(json.dumps([len(rows) > 0, "prefect" in sys.modules, state() == before]))
"""
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment)

    assert json.loads(output) == [True, False, True]
    assert not list(tmp_path.iterdir())
