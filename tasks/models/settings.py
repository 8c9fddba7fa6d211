"""The choice of method, and whatever the methods read while they are fitted."""

from typing import Literal

from pydantic import Field

from firstlight.tasks.core.settings import Seeded, StageSettings
from firstlight.tasks.features.text.settings import TextSettings
from firstlight.tasks.groups.mining.settings import MiningSettings
from firstlight.tasks.groups.partition.settings import PartitionSettings
from firstlight.tasks.groups.settings import GroupSettings
from firstlight.tasks.models.blend.settings import BlendSettings
from firstlight.tasks.models.cgaim.settings import CgaimSettings

MethodName = Literal["blend", "im-ibcf", "ibcf", "cgaim", "trending", "content", "random"]


class ScopeSettings(StageSettings, frozen=True):
    candidates: Literal["new", "all"] = Field(
        "new", description="Rank only the new items, or the whole catalogue."
    )


class MethodSettings(CgaimSettings, BlendSettings, ScopeSettings, frozen=True):
    method: MethodName = Field("blend", description="How candidates are scored.")


class FitSettings(
    MethodSettings,
    TextSettings,
    GroupSettings,
    PartitionSettings,
    MiningSettings,
    Seeded,
    frozen=True,
):
    """Everything that fitting depends on. A saved model keeps its own."""
