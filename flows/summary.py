"""What a finished run tells its user, in the terminal and in Prefect."""

from pathlib import Path
from textwrap import indent

from firstlight.tasks.core.terminal import printable
from firstlight.tasks.outputs.publish.manifest import Manifest


def summary_text(manifest: Manifest, latest: Path) -> str:
    counts = manifest.counts
    source = "the synthetic sample: " if manifest.is_sample else ""
    reused = sum(stage.cached for stage in manifest.stages)
    lines = [
        f"Read {source}{counts['interactions']:,} interactions of {counts['users']:,} users, "
        f"{counts['known_items']:,} known items and {counts['new_items']:,} new ones.",
        *(f"  {note}" for note in manifest.notes),
    ]
    if manifest.examples:
        lines += ["", f"Examples, by {manifest.settings['method']}:"]
        for example in manifest.examples:
            lines += [f"  {example['user_id']}: {example['title']}", f"      {example['reason']}"]
    lines += [
        "",
        f"Computed {len(manifest.stages) - reused} stages and reused {reused}.",
        f"Results: {latest}",
        f"Report:  {latest / 'report.html'}",
        *(f"Also in: {url}" for url in manifest.settings.get("publish_to", [])),
    ]
    return "\n".join(map(printable, lines))


def summary_markdown(manifest: Manifest, latest: Path) -> str:
    """Set the summary as a code block, in which users' titles stay text."""
    return indent(summary_text(manifest, latest), "    ")


def shortened(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
