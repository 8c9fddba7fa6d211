"""The reasons to keep the last results instead of publishing new ones."""

from collections.abc import Mapping

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.outputs.publish.runs import Run


def failed_checks(checks: Mapping[str, int]) -> list[str]:
    return [f"the check {name} found {rows:,} bad rows" for name, rows in checks.items() if rows]


def enforce(objections: list[str], *, force: bool) -> list[str]:
    """Stop on any objection, unless forced. Return the notes that a forced run must carry."""
    if objections and not force:
        raise InputError(
            f"Nothing was published, because {'; '.join(objections)}. The last results are "
            "untouched. Check that the input is complete, or publish anyway with --force."
        )
    return [f"Published with --force, although {objection}." for objection in objections]


def protect_from_sample(last: Run | None) -> None:
    if last and not last.manifest.is_sample:
        raise InputError(
            f"{last.folder} holds results from your own data, which the sample never replaces. "
            "Name the inputs with --interactions and --items, or choose another --out."
        )
