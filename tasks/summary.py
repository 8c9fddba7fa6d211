"""What a stage tells the user. The closing summary, the manifest and the report gather it."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path


def write_summary(
    out: Path, counts: Mapping[str, float], notes: Sequence[str] = (), **details: object
) -> None:
    summary = {"counts": counts, "notes": notes, **details}
    (out / "summary.json").write_text(json.dumps(summary), encoding="utf-8")
