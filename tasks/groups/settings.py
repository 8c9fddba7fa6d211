"""How items are grouped."""

from typing import Literal

from pydantic import Field

from firstlight.tasks.core.settings import Seeded

Coefficient = Literal["dice", "jaccard", "cosine", "overlap"]
Grouping = Literal["cgaim", "kmeans", "average-link", "rock"]


class GroupSettings(Seeded, frozen=True):
    grouping: Grouping = Field("cgaim", description="How known items are grouped.")
    n_groups: int = Field(
        20, ge=1, le=500, description="Groups that kmeans, average-link and rock aim for."
    )
    coefficient: Coefficient = Field("dice", description="Similarity between two profiles.")
    group_threshold: float = Field(
        0.5, gt=0, le=1, description="Similarity T at which items link, or join a group."
    )
    class_limit: int = Field(
        64,
        ge=1,
        le=256,
        description="Most distinct values of a category or list whose values serve as classes.",
    )
    n_topics: int = Field(
        20, ge=2, le=256, description="Topics that serve as classes where no column does."
    )
    min_group_size: int = Field(
        5, ge=1, description="Fewest known items in a group that users are assigned to."
    )
