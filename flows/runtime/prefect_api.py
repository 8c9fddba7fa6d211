"""The parts of Prefect that the flows use, imported only after its telemetry is off."""

# ruff: noqa: E402
from firstlight.flows.runtime.prefect_defaults import NO_TELEMETRY, prefer

prefer(NO_TELEMETRY)

from prefect import Flow, State, get_run_logger, task
from prefect.artifacts import create_markdown_artifact, create_table_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import StateDetails
from prefect.context import FlowRunContext, TaskRunContext
from prefect.settings import get_current_settings, temporary_settings
from prefect.states import Completed

__all__ = [
    "NO_CACHE",
    "Completed",
    "Flow",
    "FlowRunContext",
    "State",
    "StateDetails",
    "TaskRunContext",
    "create_markdown_artifact",
    "create_table_artifact",
    "get_current_settings",
    "get_run_logger",
    "task",
    "temporary_settings",
]
