"""The flow that repeats the two papers' experiments."""

from pathlib import Path

from firstlight.flows import dag
from firstlight.flows.backtests import repeat_experiments
from firstlight.flows.findings import publish_findings
from firstlight.flows.runtime.orchestration import flow, open_workspace
from firstlight.flows.settings import ReproduceSettings
from firstlight.tasks.core.errors import InputError


@flow("firstlight-papers")
def reproduce_papers(settings: ReproduceSettings) -> Path:
    """Run both papers' experiments on MovieLens, and return the folder of tables and plots."""
    if not settings.movielens:
        raise InputError(
            "The papers' experiments run on MovieLens. Add --movielens 100k to download it, or "
            "--movielens FOLDER. To measure the methods on your own data, use firstlight evaluate."
        )
    with open_workspace(settings, "reproduce") as workspace:
        findings = repeat_experiments(*dag.ingest(workspace), workspace.settings)
        return publish_findings(workspace, "papers", findings, "firstlight-papers")
