"""Delete the cache entries that recent runs did not use, and what killed runs left behind."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

_USES_KEPT = 2  # Enough to try a setting and go back without computing again.
_USES_FILE = "uses.json"
_Uses = TypeAdapter(dict[str, list[list[str]]])

# A stage's folder, or its lock, Prefect record or draft, or Prefect's record of a failure, which
# has no stage's name. Nothing else in the cache is ours.
_ENTRY = re.compile(
    r"(?P<folder>(\w+-)?[0-9a-f]{32})(\.lock|\.json|(?P<draft>\.draft-[0-9a-f]{8}))?"
)


def remove_drafts(cache: Path) -> None:
    for path, entry in _entries(cache):
        if entry["draft"]:
            _remove(path)


def prune_cache(cache: Path, command: str, used: Iterable[Path], *, failed: bool = False) -> None:
    """Note the folders that `command` used, and keep only each command's last few uses.

    Failures are counted apart and forgotten at the next success. So a run that fails every night
    neither fills the disk nor pushes out the last good run's stages.
    """
    uses = _read_uses(cache)
    if failed:
        command = f"failed {command}"
    else:
        uses.pop(f"failed {command}", None)
    names = sorted({folder.name for folder in used})
    others = [use for use in uses.get(command, []) if use != names]
    uses[command] = [*others, names][-_USES_KEPT:]
    kept = {name for recent in uses.values() for use in recent for name in use}
    for path, entry in _entries(cache):
        if entry["folder"] not in kept:
            _remove(path)
    draft = cache / f"{_USES_FILE}.draft"
    draft.write_bytes(_Uses.dump_json(uses))
    draft.replace(cache / _USES_FILE)


def _read_uses(cache: Path) -> dict[str, list[list[str]]]:
    try:
        return _Uses.validate_json((cache / _USES_FILE).read_bytes())
    except (FileNotFoundError, ValidationError):
        return {}


def _entries(cache: Path) -> list[tuple[Path, re.Match[str]]]:
    return [(path, entry) for path in cache.iterdir() if (entry := _ENTRY.fullmatch(path.name))]


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()
