"""Where results go, what protects them, and how long they stay."""

from pathlib import Path

from pydantic import Field

from firstlight.tasks.core.settings import Location, StageSettings

DEFAULT_OUT = Path("firstlight-out")
SAMPLE_OUT = Path("firstlight-sample")
DEFAULT_MAX_SHRINK = 0.25


class PublishSettings(StageSettings, frozen=True):
    out: Path | None = Field(
        None,
        description=f"Folder for the results and the cache. Default: {DEFAULT_OUT}, "
        f"or {SAMPLE_OUT} for the sample.",
    )
    publish_to: list[Location] = Field(
        [],
        description="Also publish to s3://bucket/prefix, or to "
        "postgresql://user@host/database?schema=name. Repeatable.",
    )
    keep_runs: int = Field(
        7, ge=1, le=1000, description="Past runs to keep beside the latest, for comparison."
    )
    max_shrink: float = Field(
        DEFAULT_MAX_SHRINK,
        ge=0,
        le=1,
        description="Refuse to publish if the interactions, likes, users, items or bans fell by "
        "more than this share since the last run.",
    )
    force: bool = Field(
        False, description="Publish even if the guard objects to the input or the output."
    )
