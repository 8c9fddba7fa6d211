"""The record of one published run."""

import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from firstlight.tasks.outputs.tables import FORMAT_VERSION

MANIFEST = "manifest.json"
RUN_ID = re.compile(r"\d{8}T\d{6}\.\d{3}Z")


class StageRecord(BaseModel, frozen=True):
    name: str
    seconds: float
    cached: bool


class Manifest(BaseModel, frozen=True):
    """What a run read, did and wrote.

    Attributes:
        run_id: The time of publication in UTC. Ids sort by time.
        results: A hash of what was computed, equal for two runs that found the same.
        inputs, files: The XXH3-128 hash of each file read, and of each file published.
        checks: The number of offending rows that each output check found.
    """

    format_version: int = FORMAT_VERSION
    firstlight_version: str
    run_id: str = ""
    results: str
    is_sample: bool
    settings: dict[str, Any]
    inputs: dict[str, str]
    counts: dict[str, int | float]
    notes: list[str]
    checks: dict[str, int]
    examples: list[dict[str, Any]]
    stages: list[StageRecord]
    files: dict[str, str] = {}

    def as_json(self) -> bytes:
        return self.model_dump_json(indent=2).encode()


def read_manifest(folder: Path) -> Manifest | None:
    """Return the folder's manifest, or None if it holds no run of ours."""
    try:
        return Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValidationError):
        return None
