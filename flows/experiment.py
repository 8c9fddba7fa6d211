"""Hand the experiment's record on from the last run that has one."""

from collections.abc import Sequence
from pathlib import Path

from firstlight.flows.runtime.workspace import files_of
from firstlight.tasks.outputs.experiment.settings import ExperimentSettings
from firstlight.tasks.outputs.experiment.stages import record_experiment
from firstlight.tasks.outputs.publish.runs import Run

_FOLDER = "experiment"


def carry_experiment(
    log: Path,
    split: Path,
    newcomers: Path | None,
    earlier: Sequence[Run],
    settings: ExperimentSettings,
) -> tuple[Path | None, list[str]]:
    """Return the folder of this run's record, if there has ever been a control, and any notes."""
    previous, notes = None, []
    for run in reversed(earlier):
        names = [name for name in run.manifest.files if name.startswith(f"{_FOLDER}/")]
        if not all(map(run.intact, names)):
            notes.append(f"{run.folder / _FOLDER} was changed, so lift goes on without it.")
        elif names:
            previous = run.folder / _FOLDER
            break
    if not previous and not settings.control_share:
        return None, notes
    return record_experiment(log, split, newcomers, previous, settings), notes


def record_files(record: Path | None) -> dict[str, Path]:
    """Name the record's files as they are published."""
    return {f"{_FOLDER}/{name}": path for name, path in files_of(record).items()} if record else {}
