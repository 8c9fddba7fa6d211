"""The settings that the database records, and that the output is checked against."""

from firstlight.tasks.models.settings import MethodSettings
from firstlight.tasks.ranking.settings import (
    CandidateSettings,
    ConstraintSettings,
    ExposureSettings,
    RankingSettings,
)


class ExportSettings(
    MethodSettings,
    CandidateSettings,
    ConstraintSettings,
    RankingSettings,
    ExposureSettings,
    frozen=True,
):
    pass
