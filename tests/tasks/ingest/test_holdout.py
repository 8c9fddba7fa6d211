import numpy as np
import pandas as pd
import pytest

from firstlight.tasks.cache.fingerprint import file_digests
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.holdout import _at_random
from firstlight.tasks.ingest.settings import HoldOutSettings
from firstlight.tasks.ingest.stages import hold_out, separate_items

# Items 0 to 99 each sell to three users on their own day. Items 100 to 119 are new.
LOG = pd.DataFrame(
    [
        (f"u{(item + n) % 9}", item, 1 + (item + n) % 5, item)
        for item in range(100)
        for n in range(3)
    ],
    columns=["user_id", "item_id", "rating", "day"],
).assign(timestamp=lambda rows: 1_700_000_000 + rows.day * 86_400)
ITEMS = {
    "item_id": list(range(120)),
    "brand": [f"b{item % 4}" for item in range(120)],
    "units_sold": [item + 5 if item < 100 else 0 for item in range(120)],
}


@pytest.fixture
def fold(ingest, open_split):
    def make(log, number=0, items=ITEMS, **chosen):
        settings = HoldOutSettings(**chosen)
        folder = hold_out(*ingest(dict(log.items()), items).inputs, settings, number)
        result = open_split(separate_items(folder / "log", folder / "items", settings))
        result.truth = pd.read_parquet(folder / "truth.parquet")
        return result

    return make


def ids(start, end):
    return set(map(str, range(start, end)))


def test_by_time_hides_what_first_sold_after_the_cut(fold):
    late_sale = pd.DataFrame([("u8", 0, 5, 99, LOG.timestamp.max())], columns=LOG.columns)
    latest = fold(pd.concat([LOG, late_sale]))

    assert (latest.known, latest.new) == (ids(0, 80), ids(80, 100))
    assert ("u8", "0") not in latest.history("ratings")
    assert len(latest.truth) == 60
    assert (latest.truth.is_like == (latest.truth.rating >= 3)).all()
    # The real new items showed the leak, and the hidden ones must not profit from it.
    assert list(latest.left_out) == ["units_sold"]

    earlier = fold(LOG, 1)
    assert (earlier.known, earlier.new) == (ids(0, 64), ids(64, 80))


def test_nothing_of_a_hidden_item_s_interactions_reaches_the_split(fold):
    before = fold(LOG, hide_by="random")
    is_hidden = LOG.item_id.astype(str).isin(before.new)
    changed = LOG.assign(
        rating=LOG.rating.mask(is_hidden, 5), user_id=LOG.user_id.mask(is_hidden, "x")
    )
    after = fold(changed, hide_by="random")

    assert len(before.new) == 20
    assert set(before.truth.item_id) == before.new
    assert file_digests(after.folder) == file_digests(before.folder)
    assert after.truth.empty


def test_doubling_every_row_changes_no_fold(fold):
    once, twice = fold(LOG), fold(pd.concat([LOG, LOG]))
    assert file_digests(once.folder / "history") == file_digests(twice.folder / "history")
    assert once.truth.equals(twice.truth)


def test_a_backtest_sets_the_other_rules_for_new_items_aside(fold):
    added = [1_700_000_000 + item * 86_400 for item in range(120)]
    result = fold(LOG, items=ITEMS | {"added_at": added}, hide_by="random", new_days=19)

    # The log ends on day 99, so items from 80 on are really new. A fifth of the rest is hidden.
    assert result.known | result.new == ids(0, 80)
    assert len(result.new) == 16


def test_hiding_by_time_needs_times(fold):
    with pytest.raises(InputError, match="--hide-by random"):
        fold(LOG.drop(columns="timestamp"), hide_by="time")


def test_random_folds_are_disjoint_fifths_and_then_a_fresh_shuffle():
    is_known = np.arange(60) % 6 > 0
    folds = np.array([_at_random(is_known, HoldOutSettings(), number) for number in range(6)])

    assert (folds[:5].sum(axis=0) == is_known).all()
    assert folds.sum(axis=1).tolist() == [10] * 6
    assert (folds[5] != folds[0]).any()
