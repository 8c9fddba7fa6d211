import json
import tracemalloc
from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.groups.mining import baskets as baskets_module
from firstlight.tasks.groups.mining.records import pair_confidences
from firstlight.tasks.groups.mining.rules import hypergraph_of, rules_table
from firstlight.tasks.groups.mining.settings import MiningSettings
from firstlight.tasks.groups.mining.stages import mine_rules
from tests.tasks.groups.mining.baskets import (
    SEVEN_BASKETS,
    A,
    B,
    C,
    D,
    E,
    by_itemset,
    likes_of,
    mine,
)

small_logs = st.lists(st.sets(st.integers(0, 7), min_size=1), min_size=1, max_size=70)


def supports(baskets, **chosen):
    rules = mine(baskets, **chosen)
    return by_itemset(rules.members, rules.supports)


def brute_force(baskets, sizes):
    return Counter(
        itemset
        for basket in baskets
        for size in sizes
        for itemset in combinations(sorted(basket), size)
    )


@pytest.fixture
def mined(stages, tmp_path):
    def run(baskets, **chosen):
        likes = likes_of(baskets)
        keys, is_like = np.arange(len(baskets), dtype=np.uint64), np.ones(likes.nnz, bool)
        history = Interactions(likes.shape[1], keys, likes.indptr, likes.indices, is_like)
        store.save(history, tmp_path / "history")
        return mine_rules(tmp_path / "history", MiningSettings(**chosen))

    return run


def test_an_edge_weighs_the_mean_confidence_of_its_rules():
    hypergraph = hypergraph_of(mine(SEVEN_BASKETS), MiningSettings())
    # AC: A -> C holds in 2 of 3 and C -> A in 2 of 4. ABC: AB -> C in 2 of 3, the others always.
    assert by_itemset(hypergraph.pins, hypergraph.weights) == pytest.approx(
        {(A, B): 1, (A, C): 7 / 12, (B, C): 7 / 12, (A, B, C): 8 / 9, (C, D): 1 / 2, (D, E): 3 / 4}
    )


@given(small_logs, st.integers(1, 6), st.integers(2, 4))
def test_itemsets_match_a_brute_force_count(baskets, min_count, largest):
    min_count = min(min_count, len(baskets))
    counts = brute_force(baskets, range(2, largest + 1))
    expected = {each: n / len(baskets) for each, n in counts.items() if n >= min_count}
    chosen = {"min_support": min_count / len(baskets), "max_itemset_size": largest}
    assert supports(baskets, **chosen) == expected


@given(small_logs, st.integers(1, 30))
def test_automatic_support_is_the_lowest_within_the_budget(baskets, budget):
    counts = brute_force(baskets, [2])
    at_each_count = ({pair for pair, n in counts.items() if n >= least} for least in range(2, 99))
    expected = next(pairs for pairs in at_each_count if len(pairs) <= budget)

    sizes = {2: set(), 3: set()}
    for itemset in supports(baskets, mining_budget=budget):
        sizes[len(itemset)].add(itemset)
    assert sizes[2] == expected
    assert len(sizes[3]) <= budget


def test_rules_match_mlxtends():
    from mlxtend.frequent_patterns import apriori, association_rules

    table = np.random.default_rng(0).random((64, 7)) < 0.6
    table[:, 0] |= ~table.any(axis=1)
    theirs = association_rules(apriori(pd.DataFrame(table), 0.125, max_len=3), min_threshold=0.58)
    theirs = theirs[theirs["consequents"].map(len) == 1]
    ours = rules_table(mine([*map(np.flatnonzero, table)], min_support=0.125), 0.58).to_pandas()

    def by_rule(rules):
        sides = rules[["antecedents", "consequents"]].map(frozenset).itertuples(index=False)
        measures = rules[["support", "confidence", "lift"]].round(9).to_numpy().tolist()
        return dict(zip(sides, measures, strict=True))

    assert len(ours) > 20
    assert by_rule(ours) == by_rule(theirs)
    assert ours["lift"].is_monotonic_decreasing


def test_a_pair_in_7_of_100_baskets_has_support_007():
    assert supports([[A, B]] * 7 + [[C]] * 93, min_support=0.07) == {(A, B): 0.07}


def test_a_user_who_likes_nothing_is_no_basket():
    assert supports([[A, B], [A, B], [C], [D], []]) == {(A, B): 0.5}


def test_supports_found_in_a_sample_are_recounted_on_every_basket(monkeypatch):
    monkeypatch.setattr(baskets_module, "SAMPLE_LIKES", 2000)
    table = np.random.default_rng(0).random((9000, 12)) < np.linspace(0.1, 0.6, 12)
    baskets = [np.flatnonzero(row) for row in table if row.any()]
    exact = {each: n / len(baskets) for each, n in brute_force(baskets, [2, 3]).items()}
    frequent = {each: support for each, support in exact.items() if support >= 0.05}

    found = supports(baskets, min_support=0.05)
    assert found.items() <= frequent.items()
    assert len(found) >= 0.97 * len(frequent)


def test_equal_long_baskets_stay_inside_the_budget():
    # Of 40 items there are 780 pairs, 9,880 triples and 91,390 itemsets of four.
    sizes = Counter(map(len, supports([range(40)] * 50, max_itemset_size=6)))
    assert sizes == {2: 780, 3: 9880}


def test_a_wide_sparse_log_needs_no_dense_table(mined):
    random = np.random.default_rng(0)
    baskets = random.integers(10_000, size=(200_000, 5)) + np.arange(5) * 10_000
    baskets[:300, :2] = 7, 10_007
    tracemalloc.start()
    rules = mined(baskets.tolist())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 100 * 2**20  # the whole table would be 10,000 MB
    assert {(7, 10_007), (10_007, 7)} <= set(
        pair_confidences(pq.read_table(rules / "rules.parquet"), 50_000).todok().keys()
    )


def test_a_support_past_the_budget_is_refused():
    with pytest.raises(InputError, match=r"--min-support 0\.5 .* --mining-budget 100"):
        mine([range(40)] * 50, min_support=0.5, mining_budget=100)


def test_frequent_items_beyond_those_mined_are_reported(mined):
    def notes(n_items):
        rules = mined(SEVEN_BASKETS, min_support=0.25, mined_items=n_items)
        return json.loads((rules / "summary.json").read_text())["notes"]

    assert "--mined-items" in notes(4)[0]
    assert notes(5) == []


def test_nothing_frequent_gives_an_empty_typed_table(mined):
    rules = mined([[item] for item in range(30)])
    table = pq.read_table(rules / "rules.parquet")
    assert len(table) == 0
    assert table.schema.types == [pa.list_(pa.int32())] * 2 + [pa.float64()] * 3
    assert pair_confidences(pq.read_table(rules / "rules.parquet"), 1).nnz == 0


def test_pair_rules_leave_out_longer_antecedents(mined):
    confidences = pair_confidences(
        pq.read_table(mined(SEVEN_BASKETS, min_confidence=1) / "rules.parquet"), 5
    )
    assert dict(confidences.todok()) == {(A, B): 1, (B, A): 1, (D, E): 1}


def test_edges_by_lift_reach_niches_and_edges_by_support_do_not():
    rules = mine([[0, 1, 2, 3]] * 20 + [[4, 5]] * 2)

    def reached(hyperedges):
        settings = MiningSettings(hyperedges=hyperedges, hyperedges_per_item=1)
        return hypergraph_of(rules, settings).mined_rows().tolist()

    assert reached("lift") == [0, 1, 2, 3, 4, 5]
    assert reached("support") == [0, 1, 2, 3]
