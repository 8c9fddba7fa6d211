"""What is listed, for whom, and under which business rules."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from firstlight.tasks.core.settings import Location, Seeded, StageSettings
from firstlight.tasks.models.settings import MethodSettings, ScopeSettings


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value or []


class CandidateSettings(ScopeSettings, frozen=True):
    eligible: str | None = Field(
        None,
        description="SQL condition on catalogue columns that a listed item must meet, "
        "such as 'in_stock and price > 0'.",
    )
    eligible_users: str | None = Field(
        None,
        description="SQL condition on the --users table that a member of an audience must meet, "
        "such as 'has_consent'.",
    )
    never_show: Location | None = Field(
        None, description="Table of users, items and pairs to keep out of lists and audiences."
    )


class ControlSettings(Seeded, frozen=True):
    control_share: float = Field(
        0,
        ge=0,
        lt=1,
        description="Share of users who get the plain trending list and join no audience, "
        "as a control.",
    )


class ConstraintSettings(ControlSettings, MethodSettings, frozen=True):
    cap_by: Annotated[list[str], BeforeValidator(_as_list)] = Field(
        [],
        max_length=32,
        description="A catalogue column, such as brand, or 'group': what --cap counts by. "
        "Repeatable.",
    )
    variety: bool = Field(
        True, description="Under blend, reorder a list to break up runs of near-identical items."
    )
    cap: int = Field(2, ge=1, description="Most items in a list that share a value of --cap-by.")


class RankingSettings(StageSettings, frozen=True):
    top: int = Field(20, ge=1, le=1000, description="Length of a user's list.")
    audience_size: int = Field(100, ge=1, le=1_000_000, description="Length of an item's audience.")


class ExposureSettings(StageSettings, frozen=True):
    min_exposure: int = Field(
        0, ge=0, description="Lists that each eligible new item must appear in."
    )


class AudienceSettings(StageSettings, frozen=True):
    max_audiences: int | None = Field(
        None, ge=1, description="Most audiences that one user may be in. Default: no limit."
    )
