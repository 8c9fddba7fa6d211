"""What makes a function one of our flows: a server to report to, and a workspace of tasks."""

import logging
import multiprocessing
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib import import_module
from threading import Thread
from typing import Any, ParamSpec, TypeVar, get_type_hints

from pydantic import TypeAdapter, ValidationError

from firstlight.flows.runtime.cluster import dask_map
from firstlight.flows.runtime.compiling import compiling_ahead
from firstlight.flows.runtime.prefect_api import (
    Flow,
    FlowRunContext,
    TaskRunContext,
    get_current_settings,
    temporary_settings,
)
from firstlight.flows.runtime.progress import with_progress
from firstlight.flows.runtime.server import temporary_server
from firstlight.flows.runtime.task_graph import TaskGraph
from firstlight.flows.runtime.workspace import AnySettings, Workspace, locked_workspace
from firstlight.tasks.cache.code import installation_fingerprint
from firstlight.tasks.core.errors import FirstlightError
from firstlight.tasks.core.folders import scratch_folder
from firstlight.tasks.core.kernels import start_numba

Inputs = ParamSpec("Inputs")
Result = TypeVar("Result")

_TEMPORARY_CLIENT: dict[Any, Any] = {
    "logging.to_api.enabled": False,
    "client.csrf_support_enabled": False,
    "client.server_version_check_enabled": False,
    # These would name a key or a block that only the user's own server knows.
    "api.key": None,
    "results.default_storage_block": None,
}
# What a run would otherwise do later, between its stages.
_WARM_UPS = (
    partial(import_module, "prefect.flow_engine"),
    partial(import_module, "prefect.task_engine"),
    installation_fingerprint,
    start_numba,
)


class FirstlightFlow(Flow[Inputs, Result]):
    """A flow that, with no server configured, uses our temporary one in place of Prefect's."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with ExitStack() as stack:
            if not (get_current_settings().api.url or FlowRunContext.get() or TaskRunContext.get()):
                server = temporary_server()
                # Prefect stores a failed run's error as a file, and never removes it.
                errors = stack.enter_context(scratch_folder("firstlight-errors-"))
                chosen: dict[Any, Any] = {
                    "api.url": f"{server.address}/api",
                    "api.auth_string": server.secret,
                    "results.local_storage_path": errors,
                }
                stack.enter_context(temporary_settings({**chosen, **_TEMPORARY_CLIENT}))
                server.wait_until_ready(meanwhile=_WARM_UPS)
            return super().__call__(*args, **kwargs)

    def with_options(self, **options: Any) -> Flow[Inputs, Result]:
        """Prefect's own returns a plain flow, whose temporary server would answer anybody."""
        changed = super().with_options(**options)
        changed.__class__ = FirstlightFlow
        return changed

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Record settings only as validated, without passwords, even if they came as a dict."""
        kinds, recorded = get_type_hints(self.fn), {}
        for name, value in parameters.items():
            adapter = TypeAdapter(kinds[name])
            with suppress(ValidationError):  # Prefect is about to refuse it.
                recorded[name] = adapter.dump_python(adapter.validate_python(value), mode="json")
        return recorded


def flow(name: str) -> Callable[[Callable[Inputs, Result]], Flow[Inputs, Result]]:
    return lambda function: FirstlightFlow(function, name=name, persist_result=False)


@contextmanager
def open_workspace(settings: AnySettings, command: str) -> Iterator[Workspace[AnySettings]]:
    """Lock the output folder. Inside, each stage that is called runs as a task of this flow."""
    context = FlowRunContext.get()
    if context and context.flow_run and context.flow_run.deployment_id:
        settings.require_deployable()
        Thread(target=_end_with_runner, daemon=True).start()
    with locked_workspace(settings, command) as workspace, ExitStack() as stack:
        if settings.method == "blend":  # The other methods have few kernels.
            stack.enter_context(compiling_ahead())
        graph = TaskGraph()
        workspace.attempt = graph.attempt
        workspace.cache.execute = stack.enter_context(with_progress(graph.run))
        if settings.dask_scheduler:
            cluster = dask_map(settings.dask_scheduler, workspace.cache, graph)
            workspace.cache.map = stack.enter_context(cluster)
        yield workspace


def _end_with_runner() -> None:
    """Die with the `serve` that started this run, so that its restart finds the folder unlocked."""
    if runner := multiprocessing.parent_process():
        runner.join()
        os._exit(1)


def _worth_reading(record: logging.LogRecord) -> bool:
    """Log a problem that the user can fix once, as its message, where Prefect logs tracebacks."""
    if "'log_outcome'" in str(record.msg):  # Prefect announces each hook, before and after.
        return False
    error = record.exc_info[1] if record.exc_info else None
    if not isinstance(error, FirstlightError):
        return True
    record.msg, record.args, record.exc_info = str(error), (), None
    return record.name == "prefect.flow_runs"


for _name in "prefect.engine", "prefect.flow_runs", "prefect.task_runs":
    logging.getLogger(_name).addFilter(_worth_reading)
