"""The settings that the database records, and that the output is checked against."""

from firstlight.tasks.ranking.settings import (
    AudienceSettings,
    CandidateSettings,
    ConstraintSettings,
    ExposureSettings,
    RankingSettings,
)


class ExportSettings(
    CandidateSettings,
    ConstraintSettings,
    RankingSettings,
    ExposureSettings,
    AudienceSettings,
    frozen=True,
):
    pass
