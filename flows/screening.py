"""Hold the inputs against the last run before anything is fitted. `run` and `check` share this."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from firstlight.flows import dag
from firstlight.flows.runtime.workspace import Workspace
from firstlight.flows.settings import Settings
from firstlight.tasks.core.summary import read_summary
from firstlight.tasks.ingest.stages import separate_items
from firstlight.tasks.outputs.drift.catalogue import judge_catalogue, judge_rules
from firstlight.tasks.outputs.drift.comparison import Comparison, Finding
from firstlight.tasks.outputs.drift.lists import judge_lists, moved_share
from firstlight.tasks.outputs.drift.log import judge_log
from firstlight.tasks.outputs.drift.memory import KNOWN_BEFORE, known_before, union_of
from firstlight.tasks.outputs.drift.profile import PROFILE, Profile, profile_inputs
from firstlight.tasks.outputs.publish.guard import enforce, failed_checks
from firstlight.tasks.outputs.publish.runs import RunStore
from firstlight.tasks.serving.saved import SavedModel
from firstlight.tasks.serving.settings import with_saved

# Past this share of changed top picks, the lists are no longer nearly the same.
_MOST_MOVED = 0.3


@dataclass(frozen=True)
class Screened:
    """The inputs, and what the guard has against them.

    Attributes:
        saved: The model to score with, under --model.
        runs: Tonight beside the last run, if there is one.
        objections: What stops the run, unless it is forced.
        doubts: What stops it only if the lists turn out to have changed much.
        files: What the next run's guard needs, by its name among the results.
    """

    log: Path
    items: Path
    users: Path | None
    split: Path
    chosen: Path
    saved: SavedModel | None
    notes: list[str]
    profile: Profile
    runs: Comparison | None
    objections: list[str]
    doubts: list[str]
    files: dict[str, Path]


def screen_inputs(workspace: Workspace[Settings], run_store: RunStore) -> Screened:
    """Read and separate the inputs, choose the candidates, and compare with the last run."""
    saved = SavedModel.at(workspace.settings.model) if workspace.settings.model else None
    notes = []
    if saved:
        workspace.settings, taken = with_saved(workspace.settings, saved.card.settings)
        saved.require_text_model(workspace.settings.text_model)
        notes = saved.notes(taken)
    settings = workspace.settings
    kept = [
        run for run in run_store.earlier("", settings.keep_runs + 1) if not run.manifest.is_sample
    ]
    files = {name: workspace.private / name for name in (KNOWN_BEFORE, PROFILE)}
    files[PROFILE].parent.mkdir(exist_ok=True)

    log, items = dag.ingest(workspace)
    users = dag.ingest_users(workspace, log)
    if saved and not kept:
        known = [pq.read_table(saved.folders().known / "items.parquet")["item_id"]]
    else:
        known = known_before(kept, workspace.inputs, settings)
    pq.write_table(pa.table({"item_id": union_of(known)}), files[KNOWN_BEFORE])
    schema = saved.schema if saved else None
    split = separate_items(log, items, settings, files[KNOWN_BEFORE], schema)
    if saved:
        saved.require_like_data(split)
    chosen = dag.choose(split, settings, users)
    profile = profile_inputs(split, chosen)
    files[PROFILE].write_text(profile.model_dump_json(), encoding="utf-8")

    runs = Comparison.of(kept[-1], profile, settings) if kept else None
    found: list[Finding] = []
    if runs:
        found += [*judge_log(runs, split), *judge_catalogue(runs, split)]
        found += judge_rules(runs, split, chosen, settings)
    sentences = [each.sentence for each in found]
    objections, doubts = ([], sentences) if all(f.is_doubt for f in found) else (sentences, [])
    return Screened(
        log, items, users, split, chosen, saved, notes, profile, runs, objections, doubts, files
    )


def screen_results(screened: Screened, exported: Path, settings: Settings) -> list[str]:
    """Stop if the results are unfit to publish. Return the notes that the run must carry."""
    runs, notes = screened.runs, []
    found = judge_lists(exported, screened.profile, settings.method, settings.top, runs)
    objections = failed_checks(read_summary(exported)["checks"]) + [each.sentence for each in found]
    if runs and screened.doubts:
        doubts, moved = "; ".join(screened.doubts), moved_share(exported, runs)
        if moved > _MOST_MOVED:
            objections.append(f"{doubts}, and {moved:.0%} of the lists' top picks changed")
        else:
            notes.append(f"The lists are nearly the same as the last run's, although {doubts}.")
    return notes + enforce(objections, force=settings.force)
