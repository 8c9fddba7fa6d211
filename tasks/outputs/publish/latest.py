"""Find the latest results, for the commands that only read them."""

from pathlib import Path

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.outputs.publish.manifest import MANIFEST
from firstlight.tasks.outputs.publish.settings import DEFAULT_OUT, SAMPLE_OUT


def find_latest(out: Path | None) -> Path:
    """Return the folder of the latest run: under `out`, or else under either default folder."""
    places = [DEFAULT_OUT, SAMPLE_OUT] if out is None else [out]
    for place in places:
        if (place / "latest" / MANIFEST).is_file():
            return (place / "latest").resolve()
    raise InputError(
        f"There are no results in {' or '.join(map(str, places))}. "
        "Make some with `firstlight run`, or name their folder with --out."
    )
