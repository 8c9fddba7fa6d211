"""The mining stage."""

from pathlib import Path

import pyarrow.parquet as pq

from firstlight.tasks.cache.stage import stage
from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.core.summary import write_summary
from firstlight.tasks.groups.mining.baskets import Baskets
from firstlight.tasks.groups.mining.itemsets import frequent_itemsets
from firstlight.tasks.groups.mining.rules import hypergraph_of, rules_of, rules_table
from firstlight.tasks.groups.mining.settings import MiningSettings


@stage
def mine_rules(out: Path, history: Path, settings: MiningSettings) -> None:
    """Find the known items that the same users like."""
    likes = store.load(Interactions, history).likes()
    baskets = Baskets.of_most_liked(likes, settings.mined_items)
    frequent = frequent_itemsets(baskets, settings)
    rules = rules_of(frequent, baskets, n_known=likes.shape[1])
    table = rules_table(rules, settings.min_confidence)
    hypergraph = hypergraph_of(rules, settings)

    pq.write_table(table, out / "rules.parquet")
    store.save(hypergraph, out / "hypergraph")
    notes = [] if frequent else ["No itemset is frequent enough, so there are no rules."]
    if settings.min_support and baskets.most_left_out >= settings.min_support * baskets.n_baskets:
        notes.append(
            f"More items reach --min-support than the {settings.mined_items:,} that were mined. "
            "Raise --mined-items to take them in."
        )
    counts = {
        "baskets": baskets.n_baskets,
        "itemsets": len(rules.supports),
        "rules": len(table),
        "hyperedges": len(hypergraph.weights),
        "mined_items": len(hypergraph.mined_rows()),
    }
    supports = {each.columns.shape[1]: each.min_count / baskets.n_baskets for each in frequent}
    write_summary(out, counts, notes, min_support_by_size=supports)
