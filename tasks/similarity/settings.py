"""The settings of the similarity stage."""

from pydantic import Field

from firstlight.tasks.core.settings import StageSettings


class SimilaritySettings(StageSettings, frozen=True):
    neighbours: int = Field(
        20, ge=1, le=1000, description="Nearest known items kept for each item (the papers' L)."
    )
