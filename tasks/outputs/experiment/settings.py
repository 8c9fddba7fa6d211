"""How the experiment is measured."""

from pydantic import Field

from firstlight.tasks.ranking.settings import ControlSettings


class ExperimentSettings(ControlSettings, frozen=True):
    lift_days: float = Field(
        7,
        ge=0.01,
        le=3650,
        description="Length in days of the window in which the arms of --control-share are "
        "compared. A window counts once it has closed.",
    )
