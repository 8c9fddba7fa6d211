"""What every place that holds results has in common: write, then commit."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from pathlib import Path

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.outputs.publish.manifest import Manifest


class Destination(ABC):
    """A place where a reader sees one whole run or the one before it, never a mix."""

    @abstractmethod
    def current_manifest(self) -> Manifest | None:
        """Describe the run that readers see. Refuse a place that holds somebody else's work."""

    @abstractmethod
    def write(self, files: Mapping[str, Path], manifest: Manifest) -> Manifest:
        """Put a run's files where no reader looks yet. Return the manifest of what is there."""

    @abstractmethod
    def commit(self, manifest: Manifest) -> None:
        """Make the written run the current one, in one step."""

    @abstractmethod
    def prune(self, spared: set[str]) -> None:
        """Remove old and unfinished runs, but for these ids. Nothing else is touched."""

    def receive(
        self, files: Mapping[str, Path], manifest: Manifest, keep: Collection[str] = ()
    ) -> Manifest:
        """Publish a run here, and spare the runs in `keep`. It is safe to repeat after a fault."""
        replaced = self.current_manifest()
        if replaced and replaced.run_id == manifest.run_id:
            return replaced
        manifest = self.write(files, manifest)
        self.commit(manifest)
        # The replaced run stays too: a reader may be half-way through it.
        self.prune({*keep, *(each.run_id for each in (manifest, replaced) if each)})
        return manifest


def require_replaceable(place: str, current: Manifest | None, offered: Manifest) -> None:
    """Refuse to put a worse run in a place that other output folders can publish to as well."""
    if current and offered.is_sample and not current.is_sample:
        raise InputError(
            f"{place} holds results from your own data, which the sample never replaces. "
            "Name the inputs with --interactions and --items."
        )
    if current and current.run_id > offered.run_id:
        raise InputError(
            f"{place} holds the run {current.run_id}, which is later than this one. Check this "
            "machine's clock, and that no other job publishes there."
        )
