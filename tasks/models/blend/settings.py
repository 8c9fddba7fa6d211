"""What `blend` reads. It tunes itself, so there is little to set."""

from typing import Literal

from pydantic import Field

from firstlight.tasks.core.settings import Seeded

Signal = Literal[
    "taste", "attributes", "groups", "neighbours", "co-likes", "interrelated", "rules", "popularity"
]


class BlendSettings(Seeded, frozen=True):
    without_signals: list[Signal] = Field(
        [], description="Signals that blend must do without, to see what they add."
    )
