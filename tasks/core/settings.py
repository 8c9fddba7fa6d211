"""What every stage's settings build on."""

import os
from pathlib import Path
from typing import Annotated, Any, Self, cast

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, field_validator

from firstlight.tasks.core.addresses import (
    is_address,
    redacted,
    sql_without_passwords,
    without_password,
)

# A path, a glob or an address. It never holds a password: see `addresses.with_password`.
Location = Annotated[
    str,
    BeforeValidator(lambda value: os.fspath(value) if isinstance(value, Path) else value),
    AfterValidator(without_password),
    AfterValidator(lambda location: os.path.expanduser(location)),  # noqa: PTH111  Keeps a URL.
]
# SQL for the user's own database. It never holds a password either.
Query = Annotated[str, AfterValidator(sql_without_passwords)]


def anchored_at(folder: Path, location: str | None) -> str | None:
    """Make a relative path start at `folder`. An address stays as it is."""
    return location if not location or is_address(location) else str(folder / location)


class StageSettings(BaseModel, frozen=True, extra="forbid", hide_input_in_errors=True):
    """The settings that one stage reads. The flows' settings inherit from all of them."""

    @field_validator("*")
    @classmethod
    def _safe_to_record(cls, value: Any) -> Any:
        """Expand `~` in a path. Refuse an address there, and a password that is left anywhere."""
        if isinstance(value, Path) and is_address(str(value)):
            raise ValueError("This setting takes a path on this machine, not an address")
        parts = value if isinstance(value, list | dict) else [value]
        for text in (str(each) for each in parts if isinstance(each, str | Path)):
            if redacted(text) != text:
                raise ValueError("This setting is recorded as it is, so it cannot hold a password")
        if isinstance(value, Path):
            return Path(os.path.expanduser(value))  # noqa: PTH111  Keeps a name such as ~old.
        return value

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
