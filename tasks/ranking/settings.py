"""What is listed, for whom, and under which business rules."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from firstlight.tasks.core.settings import Seeded, StageSettings


class CandidateSettings(StageSettings, frozen=True):
    candidates: Literal["new", "all"] = Field(
        "new", description="Rank only the new items, or the whole catalogue."
    )
    eligible: str | None = Field(
        None,
        description="SQL condition on catalogue columns that a listed item must meet, "
        "such as 'in_stock and price > 0'.",
    )


class ControlSettings(Seeded, frozen=True):
    control_share: float = Field(
        0,
        ge=0,
        lt=1,
        description="Share of users who get the plain trending list and join no audience, "
        "as a control.",
    )


class ConstraintSettings(ControlSettings, frozen=True):
    never_show: Path | None = Field(
        None, description="Table of user and item pairs to keep out of lists and audiences."
    )
    cap_by: str | None = Field(
        None, description="A catalogue column, such as brand, or 'group': what --cap counts by."
    )
    cap: int = Field(2, ge=1, description="Most items in a list that share a value of --cap-by.")


class RankingSettings(StageSettings, frozen=True):
    top: int = Field(20, ge=1, le=1000, description="Length of a user's list.")
    audience_size: int = Field(100, ge=1, le=1_000_000, description="Length of an item's audience.")


class ExposureSettings(StageSettings, frozen=True):
    min_exposure: int = Field(
        0, ge=0, description="Lists that each eligible new item must appear in."
    )
