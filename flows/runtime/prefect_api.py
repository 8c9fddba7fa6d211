"""The parts of Prefect that the flows use, imported only after its telemetry is off."""

from firstlight.flows.runtime.prefect_defaults import TEMPORARY_SERVER, configured_api_url, prefer

if not configured_api_url():
    prefer(TEMPORARY_SERVER)

from prefect import State, flow, task
from prefect.artifacts import create_markdown_artifact, create_table_artifact
from prefect.cache_policies import NO_CACHE
from prefect.context import FlowRunContext

__all__ = [
    "NO_CACHE",
    "FlowRunContext",
    "State",
    "create_markdown_artifact",
    "create_table_artifact",
    "flow",
    "task",
]
