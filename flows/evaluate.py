"""The flow that backtests the methods on the user's own data."""

from pathlib import Path

from firstlight.flows import dag
from firstlight.flows.backtests import evaluate_methods
from firstlight.flows.findings import publish_findings
from firstlight.flows.runtime.orchestration import flow, open_workspace
from firstlight.flows.settings import BacktestSettings


@flow("firstlight-backtest")
def backtest(settings: BacktestSettings) -> Path:
    """Replay nights or hide items, refit every stage, and return the folder of measures."""
    with open_workspace(settings, "evaluate") as workspace:
        findings = evaluate_methods(*dag.ingest(workspace), workspace.settings)
        return publish_findings(workspace, "evaluation", findings, "firstlight-backtest")
