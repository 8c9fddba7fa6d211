"""What `blend` reads. It tunes itself, so there is little to set."""

from typing import Literal

from pydantic import Field

from firstlight.tasks.core.settings import Seeded

SignalName = Literal[
    "taste",
    "attributes",
    "groups",
    "neighbours",
    "co-likes",
    "interrelated",
    "rules",
    "profile",
    "popularity",
    "trend",
    "launch",
    "appetite",
    "first-users",
]


class BlendSettings(Seeded, frozen=True):
    without_signals: list[SignalName] = Field(
        [], description="Signals that blend must do without, to see what they add."
    )
