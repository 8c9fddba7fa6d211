"""What every stage's settings build on."""

from typing import Self, cast

from pydantic import BaseModel, Field


class StageSettings(BaseModel, frozen=True, extra="forbid"):
    """The settings that one stage reads. The flows' settings inherit from all of them."""

    @classmethod
    def taken_from(cls, settings: BaseModel) -> Self:
        """Keep only this class's fields, so that no other setting reaches a cache key."""
        values = {name: getattr(settings, name) for name in cls.model_fields}
        return cast(Self, cls.model_construct(**values))


class Seeded(StageSettings, frozen=True):
    seed: int = Field(0, ge=0, lt=2**31, description="Seed for samples, hold-outs and ties.")


class ResourceSettings(StageSettings, frozen=True):
    """Limits that change how a result is computed, never the result."""

    threads: int | None = Field(None, ge=1, description="Cores to use. Default: all of them.")
    memory_gb: float = Field(
        4, ge=0.25, description="Working memory for SQL and for blocks of scores, in GB."
    )
