"""Reasons and similar items that a person would accept."""

import numpy as np
import pandas as pd
import pytest

from firstlight.tasks import Recommender
from tests.tasks.models.blend.worlds import ITEM_NUMBERS, N_KNOWN, N_TASTES, drawn, is_own_taste

KINDS = np.array(["Apples", "Shampoo", "Candles", "Biscuits"])
# The size follows the taste as closely as the kind does, and every item is in English.
ITEMS = pd.DataFrame(
    {
        "item_id": ITEM_NUMBERS.astype(str),
        "title": [f"Thing {number}" for number in ITEM_NUMBERS],
        "package_size": [f"{12 + number % 8} OZ BAG"[: 5 + number % 2] for number in ITEM_NUMBERS],
        "product_type": KINDS[ITEM_NUMBERS % N_TASTES],
        "language": "English",
    }
)
SIZE = {"package_size": "category"}


@pytest.fixture(scope="module")
def model():
    return Recommender(top=3, kinds=SIZE).fit(drawn(np.where(is_own_taste(), 0.25, 0.01))[0], ITEMS)


def test_a_reason_gives_the_kind_in_words_and_not_the_size(model):
    reasons = model.recommend().query("rank == 1")["reason"]
    assert reasons.str.fullmatch(r"Same product type as Thing \d+: [A-Z][a-z]+").mean() > 0.95


def test_similar_items_are_of_one_kind_and_none_is_everybodys_neighbour(model):
    similar = model.similar().query("rank <= 5")
    numbers = similar[["item_id", "similar_item_id"]].astype(int) % N_TASTES
    assert len(similar) == 5 * len(ITEMS)
    assert (numbers["item_id"] == numbers["similar_item_id"]).all()
    assert similar["similar_item_id"].value_counts().max() < N_KNOWN / 8


def test_an_item_that_shares_only_the_language_has_no_neighbours(model):
    stranger = pd.DataFrame([("x", "Oddity", "1 KG", "Anvils", "English")], columns=ITEMS.columns)
    assert model.similar(new_items=stranger).empty


def test_an_item_with_only_a_title_has_neighbours():
    items = ITEMS.assign(title=ITEMS["product_type"] + " " + ITEMS["title"])
    model = Recommender(kinds=SIZE).fit(drawn(np.where(is_own_taste(), 0.25, 0.01))[0], items)
    similar = model.similar(new_items=pd.DataFrame({"item_id": ["x"], "title": ["Red candles"]}))
    assert len(similar) > 4
    assert set(similar["similar_item_id"].astype(int) % N_TASTES) == {2}
