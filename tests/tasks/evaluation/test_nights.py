import numpy as np
import pandas as pd
import pytest

from firstlight.tasks.cache.fingerprint import file_digests
from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Catalogue
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.evaluation.nights import Night
from firstlight.tasks.evaluation.plan import Plan
from firstlight.tasks.evaluation.stages import plan_nights, replay_night
from firstlight.tasks.ingest.settings import IngestSettings
from firstlight.tasks.ingest.stages import read_inputs, separate_items

DAY = 86_400
START = 19_723 * DAY  # 2024-01-01
NIGHT = Night(START + 70 * DAY, START + 77 * DAY)
PAIR = ["user_id", "item_id"]


def shop(n_users=60, per_item=14, seed=0):
    """Two items are launched on each of 100 days. Fans of their brand rate them within weeks."""
    rng = np.random.default_rng(seed)
    numbers = np.arange(200)
    added = START + numbers // 2 * DAY
    items = pd.DataFrame({"item_id": numbers, "brand": numbers % 3, "added_at": added})
    items = items.assign(
        item_id="i" + items.item_id.astype(str), brand=items.brand.map("xyz".__getitem__)
    )
    sold = numbers.repeat(per_item)
    users = rng.integers(n_users // 3, size=len(sold)) * 3 + sold % 3
    log = pd.DataFrame(
        {
            "user_id": [f"u{user}" for user in users],
            "item_id": items.item_id[sold].to_numpy(),
            "rating": rng.choice([1, 4, 5], len(sold)),
            "timestamp": added[sold] + rng.exponential(5 * DAY, len(sold)).astype(int),
        }
    )
    items["added_at"] = pd.to_datetime(added, unit="s")
    return log[log.timestamp < START + 100 * DAY], items


@pytest.fixture
def read(stages, tmp_path):
    def ingest(log, items, **chosen):
        paths = {name: tmp_path / f"{name}.parquet" for name in ("interactions", "items")}
        log.to_parquet(paths["interactions"], index=False)
        items.to_parquet(paths["items"], index=False)
        settings = IngestSettings(**paths, **chosen)
        return *read_inputs(settings, tmp_path), settings

    return ingest


def new_and_all(log, items, settings):
    catalogue = store.load(Catalogue, separate_items(log, items, settings) / "catalogue")
    ids = np.array(catalogue.items["item_id"].to_pylist())
    return set(ids[catalogue.is_new]), set(ids), catalogue.new_rule


def plan(inputs, n_nights=3, *, whole_catalogue=False, is_required=False):
    found = store.load(Plan, plan_nights(*inputs, n_nights, whole_catalogue, is_required))
    days = [((x.midnight - START) / DAY, (x.end - x.midnight) / DAY) for x in found.nights]
    return days, " ".join(found.notes)


def test_nothing_after_the_midnight_reaches_the_folds_inputs(read):
    log, items = shop()
    before = replay_night(*read(log, items), NIGHT)

    # Another future: other users, ratings, times and items, and a later catalogue that differs.
    future = log[log.timestamp >= NIGHT.midnight].sample(frac=0.6, random_state=0)
    future = future[future.item_id.str[-1] != "7"]
    future = future.assign(
        user_id=future.user_id.to_numpy()[::-1],
        rating=10,
        timestamp=NIGHT.midnight + (future.timestamp - NIGHT.midnight) // 2,
    )
    strangers = future.assign(user_id=future.user_id + " again", item_id="i0")
    other_log = pd.concat([log[log.timestamp < NIGHT.midnight], future, strangers])
    is_later = items.added_at >= pd.to_datetime(NIGHT.end, unit="s")
    after = replay_night(
        *read(other_log, items.assign(brand=items.brand.mask(is_later, "w"))), NIGHT
    )

    for name in ("log", "items"):
        assert file_digests(after / name) == file_digests(before / name)
    assert file_digests(after) != file_digests(before)


@pytest.mark.parametrize(
    "rule", [{}, {"first_sale_days": 12}, {"new_until": 8}, {"added_column": "none"}], ids=str
)
def test_the_new_items_are_those_of_a_run_on_that_night_and_the_coming_launches(read, rule):
    log, items = shop(seed=1)
    inputs = read(log, items, **rule)
    fold = replay_night(*inputs, NIGHT)
    new, listed, new_rule = new_and_all(fold / "log", fold / "items", inputs[-1])

    past = log[log.timestamp < NIGHT.midnight]
    launches = items.set_index("item_id").added_at.dt.as_unit("s").astype("int64")
    if "added_column" in rule:
        launches = log.groupby("item_id").timestamp.min()
    stood = items[items.item_id.isin(launches.index[launches < NIGHT.midnight])]
    coming = set(launches.index[(launches >= NIGHT.midnight) & (launches < NIGHT.end)])
    new_then, listed_then, rule_then = new_and_all(*read(past, stood, **rule))

    assert len(coming) > 5
    assert (new, listed, new_rule) == (new_then | coming, listed_then | coming, rule_then)


def test_the_truth_is_the_horizons_pairs_that_were_not_seen_before(read):
    log, items = shop()
    truth = pd.read_parquet(replay_night(*read(log, items), NIGHT) / "truth.parquet")

    past = log[log.timestamp < NIGHT.midnight]
    week = log[log.timestamp.between(NIGHT.midnight, NIGHT.end - 1)]
    latest = week.sort_values("timestamp").groupby(PAIR).rating.last()
    seen = latest.index.isin(past.set_index(PAIR).index)
    assert seen.any()
    assert truth.set_index(PAIR).rating.to_dict() == latest[~seen].to_dict()


def test_an_item_that_sold_long_before_its_date_added_was_no_launch(read):
    log, items = shop()
    items.loc[0, "added_at"] = items.added_at.max()
    inputs = read(log, items)
    fold = replay_night(*inputs, NIGHT)
    new, listed, _ = new_and_all(fold / "log", fold / "items", inputs[-1])
    assert "i0" in listed - new


def test_the_nights_are_the_latest_and_a_week_apart(read):
    assert plan(read(*shop())) == ([(93, 7), (86, 7), (79, 7)], "")


def test_a_week_of_closure_is_passed_over(read):
    log, items = shop()
    is_closed = log.timestamp.between(START + 86 * DAY, START + 93 * DAY)
    assert plan(read(log[~is_closed], items))[0] == [(93, 7), (79, 7), (72, 7)]


def test_a_thin_log_gets_a_longer_horizon(read):
    nights, notes = plan(read(*shop(per_item=3), like_from=4))
    assert [horizon for _, horizon in nights] == [14] * 3
    assert "longer than the usual 7-day" in notes


def test_with_few_users_nights_are_replayed_only_on_request(read):
    inputs = read(*shop(n_users=12))
    nights, notes = plan(inputs)
    assert not nights
    assert "--hide-by nights" in notes
    assert len(plan(inputs, is_required=True)[0]) == 3


@pytest.mark.parametrize("seconds_apart", [0, 1], ids=["one import", "row numbers"])
def test_meaningless_times_give_no_nights(read, seconds_apart):
    log, items = shop()
    log = log.assign(timestamp=START + seconds_apart * np.arange(len(log)))
    inputs = read(log, items.drop(columns="added_at"))
    nights, notes = plan(inputs)
    assert not nights
    assert "replayed" in notes
    with pytest.raises(InputError, match="--hide-by random"):
        plan(inputs, is_required=True)
