"""How the `cgaim` method predicts."""

from typing import Literal

from pydantic import Field

from firstlight.tasks.similarity.settings import SimilaritySettings


class CgaimSettings(SimilaritySettings, frozen=True):
    group_weight: float = Field(
        0.4,
        gt=0,
        le=1,
        description="For cgaim, the weight c of group similarity against rating similarity.",
    )
    prediction: Literal["weighted-sum", "regression"] = Field(
        "weighted-sum", description="For cgaim, how neighbours' ratings become a prediction."
    )
