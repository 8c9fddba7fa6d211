"""What a stage tells the user. The closing summary, the manifest and the report gather it."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

SUMMARY = "summary.json"


def write_summary(
    out: Path, counts: Mapping[str, float], notes: Sequence[str] = (), **details: object
) -> None:
    summary = {"counts": counts, "notes": notes, **details}
    (out / SUMMARY).write_text(json.dumps(summary), encoding="utf-8")


def read_summary(folder: Path) -> dict[str, Any]:
    return dict(json.loads((folder / SUMMARY).read_bytes()))
