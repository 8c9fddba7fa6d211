"""`firstlight check`: read the inputs as a run would, without Prefect, and say what was found."""

from firstlight.flows.cli.advice import with_advice
from firstlight.flows.runtime.workspace import Workspace
from firstlight.flows.screening import screen_inputs
from firstlight.flows.settings import Settings
from firstlight.tasks.cache.stage import StageCache
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.folders import scratch_folder
from firstlight.tasks.core.settings import ResourceSettings
from firstlight.tasks.core.summary import read_summary

_COUNTS = ("rows", "users", "items", "known_items", "new_items", "interactions", "likes")


def check(settings: Settings) -> str:
    """Return the text to print. Nothing is left on disk, and bad input raises `InputError`."""
    settings = settings.anchored()
    with scratch_folder("firstlight-check-") as scratch:
        # The tries share one cache, so a change to the catalogue's flags reads no log again.
        cache = StageCache(scratch / "cache", ResourceSettings.taken_from(settings))
        try:
            return _findings(settings, cache)
        except InputError as refusal:
            raise with_advice(refusal, settings, lambda each: _findings(each, cache)) from None


def _findings(settings: Settings, cache: StageCache) -> str:
    assert settings.out is not None
    workspace = Workspace(settings.out, settings.with_inputs(), settings.is_sample, cache)
    with cache.in_use():
        screened = screen_inputs(workspace, workspace.run_store("latest"))
    folders = (screened.log, screened.items, screened.users, screened.split, screened.chosen)
    summaries = [read_summary(each) for each in folders if each]
    if screened.objections and not settings.force:
        raise InputError(
            f"A run would leave the results in {settings.out} as they are, because "
            f"{'; '.join(screened.objections)}. Check that the input is complete, or run with "
            "--force."
        )

    counts = {name: count for summary in summaries for name, count in summary["counts"].items()}
    lines = [f"{counts[name]:>13,}  {name.replace('_', ' ')}" for name in _COUNTS]
    lines += ["", *(note for summary in summaries for note in summary["notes"]), ""]
    if not counts["new_items"]:
        lines.append("No item is new, so a run would list nothing without --candidates all.")
    if screened.doubts:
        doubts = "; ".join(screened.doubts)
        lines.append(f"A run will stop if its lists differ much from the last, because {doubts}.")
    return "\n".join([*lines, "The inputs can be used."])
