"""The flow that backtests the methods on the user's own data."""

from pathlib import Path
from textwrap import indent

from firstlight.flows import dag
from firstlight.flows.backtests import evaluate_methods, findings_text
from firstlight.flows.runtime.orchestration import open_workspace
from firstlight.flows.runtime.prefect_api import create_markdown_artifact, flow
from firstlight.flows.settings import BacktestSettings


@flow(name="firstlight-backtest", persist_result=False)
def backtest(settings: BacktestSettings) -> Path:
    """Hide items, refit every stage without them, and return the folder of measures."""
    with open_workspace(settings, "evaluate") as workspace:
        findings = evaluate_methods(*dag.ingest(workspace), workspace.settings)
        folder = workspace.publish_folder("evaluation", findings)
    create_markdown_artifact(indent(findings_text(folder), "    "), key="firstlight-backtest")
    return folder
