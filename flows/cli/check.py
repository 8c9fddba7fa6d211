"""`firstlight check`: read the inputs as a run would, without Prefect, and say what was found."""

from firstlight.tasks.cache.stage import StageCache
from firstlight.tasks.core.folders import scratch_folder
from firstlight.tasks.core.settings import ResourceSettings
from firstlight.tasks.core.summary import read_summary
from firstlight.tasks.ingest.settings import IngestSettings
from firstlight.tasks.ingest.stages import read_inputs, separate_items

_COUNTS = ("rows", "users", "items", "known_items", "new_items", "interactions", "likes")


def check(settings: IngestSettings) -> str:
    """Return the text to print. Nothing is left on disk, and bad input raises `InputError`."""
    limits = settings if isinstance(settings, ResourceSettings) else ResourceSettings()
    with scratch_folder("firstlight-check-") as workspace:
        with StageCache(workspace / "cache", ResourceSettings.taken_from(limits)).in_use():
            log, items = read_inputs(settings, workspace)
            split = separate_items(log, items, settings)
        summaries = [read_summary(each) for each in (log, items, split)]

    counts = {name: count for summary in summaries for name, count in summary["counts"].items()}
    lines = [f"{counts[name]:>13,}  {name.replace('_', ' ')}" for name in _COUNTS]
    lines += ["", *(note for summary in summaries for note in summary["notes"]), ""]
    if not counts["new_items"]:
        lines.append("No item is new, so a run would list nothing without --candidates all.")
    return "\n".join([*lines, "The inputs can be used."])
