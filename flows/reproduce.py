"""The flow that repeats the two papers' experiments."""

from pathlib import Path
from textwrap import indent

from firstlight.flows import dag
from firstlight.flows.backtests import findings_text, repeat_experiments
from firstlight.flows.runtime.orchestration import open_workspace
from firstlight.flows.runtime.prefect_api import create_markdown_artifact, flow
from firstlight.flows.settings import ReproduceSettings
from firstlight.tasks.core.errors import InputError


@flow(name="firstlight-papers", persist_result=False)
def reproduce_papers(settings: ReproduceSettings) -> Path:
    """Run both papers' experiments on MovieLens, and return the folder of tables and plots."""
    if not settings.movielens:
        raise InputError(
            "The papers' experiments run on MovieLens. Add --movielens 100k to download it, or "
            "--movielens FOLDER. To measure the methods on your own data, use firstlight evaluate."
        )
    with open_workspace(settings, "reproduce") as workspace:
        findings = repeat_experiments(*dag.ingest(workspace), workspace.settings)
        folder = workspace.publish_folder("papers", findings)
    create_markdown_artifact(indent(findings_text(folder), "    "), key="firstlight-papers")
    return folder
