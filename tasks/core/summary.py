"""What a stage tells the user. The closing summary, the manifest and the report gather it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, SupportsInt

SUMMARY = "summary.json"


@dataclass
class Summary:
    """Gathers a stage's counts and notes as it goes, to be written at its end."""

    counts: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)

    def count(self, name: str, count: SupportsInt, note: str = "") -> None:
        """Record a count, and put it into words unless it is zero."""
        self.counts[name] = self.counts.get(name, 0) + int(count)
        if count and note:
            self.notes.append(f"{count:,} {note}")

    def write(self, folder: Path) -> None:
        write_summary(folder, self.counts, self.notes, **self.details)


def write_summary(
    out: Path, counts: Mapping[str, float], notes: Sequence[str] = (), **details: object
) -> None:
    summary = {"counts": counts, "notes": notes, **details}
    (out / SUMMARY).write_text(json.dumps(summary), encoding="utf-8")


def read_summary(folder: Path) -> dict[str, Any]:
    return dict(json.loads((folder / SUMMARY).read_bytes()))
