"""The settings of the papers' experiments."""

from pydantic import Field

from firstlight.tasks.core.settings import StageSettings


class PaperSettings(StageSettings, frozen=True):
    repeats: int = Field(
        10, ge=1, le=100, description="Random splits for the first paper's experiments."
    )
