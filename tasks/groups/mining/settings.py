"""What to mine, and how much work it may take."""

from typing import Literal

from pydantic import Field

from firstlight.tasks.core.settings import StageSettings


class MiningSettings(StageSettings, frozen=True):
    min_support: float | None = Field(
        None,
        gt=0,
        le=1,
        description="Share of baskets that an itemset must be in. "
        "Default: the lowest that the mining budget allows.",
    )
    min_confidence: float = Field(
        0.3, ge=0, le=1, description="Lowest confidence of a published rule."
    )
    max_itemset_size: int = Field(3, ge=2, le=6, description="Most items in an itemset.")
    mined_items: int = Field(
        800, ge=2, le=5000, description="How many of the most liked items Apriori looks at."
    )
    mining_budget: int = Field(
        30_000,
        ge=1,
        le=5_000_000,
        description="Most frequent pairs, and most candidates of each larger size.",
    )
    hyperedges: Literal["lift", "support"] = Field(
        "lift",
        description="Which itemsets become hyperedges: each item's best by lift, "
        "or the most frequent overall, as in the CGAIM paper.",
    )
    hyperedges_per_item: int = Field(10, ge=1, le=1000, description="Hyperedges kept for an item.")
