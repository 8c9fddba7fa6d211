"""The main job, from inputs to a published run. It needs a workspace, but not Prefect."""

from pathlib import Path

from firstlight.flows import dag
from firstlight.flows.delivery import deliver_everywhere
from firstlight.flows.experiment import carry_experiment, record_files
from firstlight.flows.runtime.workspace import Workspace, files_of
from firstlight.flows.screening import screen_inputs, screen_results
from firstlight.flows.settings import Settings
from firstlight.tasks.cache.fingerprint import fingerprint
from firstlight.tasks.cache.job import computing_seconds
from firstlight.tasks.cache.stage import StageRun, together
from firstlight.tasks.core.summary import SUMMARY, read_summary
from firstlight.tasks.outputs.destinations.delivery import require_destination
from firstlight.tasks.outputs.publish.guard import enforce
from firstlight.tasks.outputs.publish.runs import Run
from firstlight.tasks.outputs.publish.stages import number_groups
from firstlight.tasks.outputs.report.stages import write_report
from firstlight.tasks.outputs.tables.sources import ExportSources
from firstlight.tasks.outputs.tables.stages import export_results, store_history
from firstlight.tasks.ranking.stages import finish_audiences, rank_default
from firstlight.tasks.serving.saved import ModelCard, model_files
from firstlight.tasks.serving.stages import describe_model, find_newcomers, rank_newcomers


def publish_results(workspace: Workspace[Settings]) -> Run:
    """Recommend, check the outcome against the last run, and make it the latest."""
    run_store = workspace.run_store("latest")
    for url in workspace.settings.publish_to:
        require_destination(url)
    screened = screen_inputs(workspace, run_store)
    settings, split = workspace.settings, screened.split
    notes = screened.notes + enforce(screened.objections, force=settings.force)

    saved = screened.saved.folders() if screened.saved else None
    fitted, stored = together(
        lambda: dag.fit(split, settings, with_similar=True, saved=saved, chosen=screened.chosen),
        lambda: store_history(split / "history"),
    )
    ranked = dag.rank(fitted, settings, settings.shards if settings.dask_scheduler else 1)
    rankers = (fitted.scorer, split, fitted.constraints)
    audiences = finish_audiences(ranked / "audiences", *rankers, settings)
    default_list = rank_default(*rankers, settings)
    parts, newcomers_lists = fitted.model_parts, None
    if newcomers := find_newcomers(screened.users, fitted.sources):
        parts = parts | {"newcomers": newcomers}
        newcomers_lists = rank_newcomers(
            newcomers, fitted.sources, fitted.scorer, fitted.chosen, settings
        )

    results = fingerprint([split, fitted.sources, ranked, audiences, newcomers_lists])
    earlier = [
        run
        for run in run_store.earlier(results, settings.keep_runs)
        if run.manifest.is_sample == workspace.is_sample
    ]
    past_groups = list(_files(earlier, "item_groups").values())
    numbered = number_groups(fitted.sources.placed, split / "catalogue", past_groups)
    experiment, warnings = carry_experiment(screened.log, split, newcomers_lists, earlier, settings)
    sources = ExportSources(
        stored=stored,
        log=screened.log,
        split=split,
        items=screened.items,
        features=fitted.sources.features,
        chosen=fitted.chosen,
        ranked=ranked,
        audiences=audiences,
        default_list=default_list,
        constraints=fitted.constraints,
        similar=fitted.similar,
        known=fitted.sources.known,
        placed=fitted.sources.placed,
        numbered=numbered,
        previous_groups=past_groups[-1] if past_groups else None,
        past_lists=_files(earlier, "recommendations"),
        past_audiences=_files(earlier, "audiences"),
        experiment=experiment,
        newcomers=newcomers_lists,
    )
    card = describe_model(parts, ModelCard.of(settings, read_summary(screened.log)))
    runs = workspace.cache.runs
    summaries = _summaries(runs) | {"fit_model": fitted.sources.model / SUMMARY}
    exported = export_results(sources, summaries, settings)
    notes += warnings + screen_results(screened, exported, settings)
    report = write_report(exported, summaries, _stage_seconds(runs))

    manifest = workspace.manifest(results, [run.folder for run in runs])
    manifest = manifest.model_copy(update={"notes": manifest.notes + notes})
    model = model_files(parts) | files_of(card)
    files = files_of(exported, report) | {f"model/{name}": path for name, path in model.items()}
    files |= screened.files | record_files(experiment)
    published: Run = workspace.attempt(
        "publish", lambda: run_store.publish(files, manifest, earlier), files
    )
    deliver_everywhere(workspace, published)
    return published


def _files(runs: list[Run], table: str) -> dict[str, Path]:
    """Find one table's file in each run where nobody has changed or removed it."""
    name = f"{table}.parquet"
    return {run.manifest.run_id: run.folder / name for run in runs if run.intact(name)}


def _summaries(runs: list[StageRun]) -> dict[str, Path]:
    paths = {run.name: run.folder / SUMMARY for run in runs}
    return {name: path for name, path in paths.items() if path.exists()}


def _stage_seconds(runs: list[StageRun]) -> dict[str, float]:
    """Total what each stage took when it was computed, so that a rerun reuses the report."""
    seconds = dict.fromkeys((run.name for run in runs), 0.0)
    for run in runs:
        seconds[run.name] += computing_seconds(run.folder)
    return seconds
