"""Gather a stage's counts and notes as it goes, to be written at its end."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from firstlight.tasks.core.summary import write_summary


@dataclass
class Summary:
    counts: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)

    def count(self, name: str, count: int, note: str = "") -> None:
        """Record a count, and put it into words unless it is zero."""
        self.counts[name] = self.counts.get(name, 0) + int(count)
        if count and note:
            self.notes.append(f"{count:,} {note}")

    def write(self, folder: Path) -> None:
        write_summary(folder, self.counts, self.notes, **self.details)
