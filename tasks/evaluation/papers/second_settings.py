"""What the second paper's experiments read."""

from pydantic import Field

from firstlight.tasks.groups.mining.settings import MiningSettings
from firstlight.tasks.groups.partition.settings import PartitionSettings
from firstlight.tasks.groups.settings import GroupSettings
from firstlight.tasks.ingest.settings import HoldOutSettings
from firstlight.tasks.models.cgaim.settings import CgaimSettings

THRESHOLDS = (0.2, 0.5, 0.8)
TRAINING_SIZES = (50, 100, 200, 300)


class GroupingTrialSettings(CgaimSettings, GroupSettings, frozen=True):
    """How items are grouped, and how ratings are predicted from the groups."""


class SecondPaperSettings(
    GroupingTrialSettings, PartitionSettings, MiningSettings, HoldOutSettings, frozen=True
):
    grouping_repeats: int = Field(
        5, ge=1, le=100, description="Random training sets of each size for the second paper."
    )
