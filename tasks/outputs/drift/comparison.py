"""Two runs side by side, and what may be said against the later one."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from firstlight.tasks.core.settings import StageSettings
from firstlight.tasks.outputs.drift.profile import Profile, profile_of
from firstlight.tasks.outputs.publish.runs import Run
from firstlight.tasks.outputs.publish.settings import PublishSettings

# Fewer items than this come and go on any night, so their share says nothing.
FEW = 5


@dataclass(frozen=True)
class Finding:
    """Something that speaks against publishing.

    Attributes:
        is_doubt: It may be harmless, and counts only if it changed the lists.
    """

    sentence: str
    is_doubt: bool = False


@dataclass(frozen=True)
class Comparison:
    """Tonight's profile beside the last run's.

    Attributes:
        changed: The settings that differ. What a deliberate change explains is not held against
            the inputs.
    """

    last: Run
    before: Profile
    now: Profile
    changed: frozenset[str]
    max_shrink: float

    @classmethod
    def of(cls, last: Run, now: Profile, settings: PublishSettings) -> Self:
        return cls(last, profile_of(last), now, changed_since(last, settings), settings.max_shrink)

    @property
    def most(self) -> float:
        """The share past which a loss is a collapse, for what swings on ordinary nights."""
        return max(self.max_shrink, 0.5)

    def is_deliberate(self, settings: Iterable[str]) -> bool:
        return not self.changed.isdisjoint(settings)

    def counts(self, name: str) -> tuple[float, float]:
        """Return a count before and now. Both are 0 unless both runs have it."""
        before, now = self.before.counts.get(name), self.now.counts.get(name)
        return (0, 0) if before is None or now is None else (before, now)

    def fall(self, name: str, allowed: float, least: int = 1, what: str = "") -> list[Finding]:
        """Object if a count fell by more than the share `allowed`, and by `least` or to nothing."""
        before, now = self.counts(name)
        if before - now <= allowed * before or (now and before - now < least):
            return []
        return [
            Finding(
                f"{what or name} fell from {before:,} to {now:,} since the last run, by "
                f"{1 - now / before:.0%} where --max-shrink allows {allowed:.0%}"
            )
        ]


def changed_since(run: Run, settings: StageSettings) -> frozenset[str]:
    """Name the settings that differ from a run's. One that it lacks counts as at its default."""
    before, chosen = run.manifest.settings, settings.model_dump(exclude_defaults=True)
    return frozenset(
        name
        for name, value in settings.model_dump(mode="json").items()
        if (before[name] != value if name in before else name in chosen)
    )
