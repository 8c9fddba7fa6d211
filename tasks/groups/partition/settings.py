"""How finely the hypergraph is cut."""

from pydantic import Field

from firstlight.tasks.core.settings import StageSettings


class PartitionSettings(StageSettings, frozen=True):
    part_size: int = Field(25, ge=2, description="Mined items in each part of the hypergraph.")
