"""Publish what a backtest or the papers' experiments found, and tell the user."""

from pathlib import Path
from textwrap import indent
from typing import Any

from firstlight.flows.runtime.prefect_api import create_markdown_artifact
from firstlight.flows.runtime.workspace import Workspace
from firstlight.flows.summary import shortened
from firstlight.tasks.core.terminal import printable_lines


def publish_findings(workspace: Workspace[Any], name: str, findings: Path, artifact: str) -> Path:
    """Call it under the lock: afterwards the link `name` may show another run's findings."""
    link = workspace.publish_folder(name, findings)
    text = printable_lines((findings / "summary.txt").read_text(encoding="utf-8").rstrip("\n"))
    create_markdown_artifact(indent(text, "    "), key=artifact)
    print(f"{text}\n\nResults: {shortened(link)}")
    return link
