"""The main flow."""

from pathlib import Path

from firstlight.flows.results import publish_results
from firstlight.flows.runtime.orchestration import flow, open_workspace
from firstlight.flows.runtime.prefect_api import (
    create_markdown_artifact,
    create_table_artifact,
)
from firstlight.flows.settings import Settings
from firstlight.flows.summary import shortened, summary_markdown, summary_text


@flow("firstlight")
def recommend(settings: Settings) -> Path:
    """Recommend the catalogue's new items, print a summary, and return the folder of results."""
    with open_workspace(settings, "run") as workspace:
        manifest = publish_results(workspace).manifest
    latest = workspace.out / "latest"
    create_markdown_artifact(summary_markdown(manifest, latest), key="firstlight-summary")
    create_table_artifact(
        [{"check": name, "offending_rows": rows} for name, rows in manifest.checks.items()],
        key="firstlight-checks",
    )
    # Printed here, since a run that waited for the lock may already have replaced `latest`.
    print(summary_text(manifest, shortened(latest)))
    return latest
