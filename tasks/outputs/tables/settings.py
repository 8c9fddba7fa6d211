"""The settings that the database records, and that the output is checked against."""

from firstlight.tasks.models.settings import MethodSettings
from firstlight.tasks.ranking.settings import (
    CandidateSettings,
    ExposureSettings,
    RankingSettings,
    RuleSettings,
)


class ExportSettings(
    MethodSettings, CandidateSettings, RuleSettings, RankingSettings, ExposureSettings, frozen=True
):
    pass
