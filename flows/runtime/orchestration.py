"""Carry a workspace's stages out as Prefect tasks: cached across runs, and retried."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from firstlight.flows.runtime.prefect_api import NO_CACHE, FlowRunContext, State, flow, task
from firstlight.flows.runtime.progress import readable, with_progress
from firstlight.flows.runtime.workspace import AnySettings, Workspace, locked_workspace
from firstlight.tasks.cache.job import Job

__all__ = ["flow", "open_workspace"]

Step = Callable[[], Any]

RETRY_DELAYS = [1.0, 5.0]
_LASTING_FAULTS = (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError)


@contextmanager
def open_workspace(settings: AnySettings, command: str) -> Iterator[Workspace[AnySettings]]:
    """Lock the output folder. Inside, each stage that is called runs as a task of this flow."""
    context = FlowRunContext.get()
    if context and context.flow_run and context.flow_run.deployment_id:
        settings.require_deployable()
    with locked_workspace(settings, command) as workspace, ExitStack() as stack:
        workspace.attempt = attempt
        workspace.cache.execute = stack.enter_context(with_progress(run_as_task))
        if settings.dask_scheduler:
            from firstlight.flows.runtime.cluster import dask_map

            cluster = dask_map(settings.dask_scheduler, workspace.cache)
            workspace.cache.map = stack.enter_context(cluster)
        yield workspace


def run_as_task(job: Job) -> None:
    """Run a job unless Prefect's cache has its record and the folder still matches its seal."""

    @_retried_task(
        job.name,
        description=job.compute.__doc__,
        # The folder's name already hashes the inputs, settings, code and libraries.
        cache_key_fn=lambda context, parameters: f"{job.out.name}.json",
        refresh_cache=not job.is_done(),
        result_storage=job.out.parent,
        result_serializer="json",
    )
    def compute() -> str:
        job.run()
        return job.out.name

    compute()


def attempt(name: str, step: Step) -> Any:
    """Run a step that must look at the world every time, as a retried task."""
    return _retried_task(name, cache_policy=NO_CACHE, persist_result=False)(step)()


def _retried_task(name: str, **options: Any) -> Callable[[Step], Step]:
    decorate: Callable[[Step], Step] = task(
        name=readable(name),
        task_run_name=readable(name),
        retries=len(RETRY_DELAYS),
        retry_delay_seconds=RETRY_DELAYS,
        retry_condition_fn=_can_pass,
        **options,
    )
    return decorate


def _can_pass(task: Any, task_run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, OSError) and not isinstance(state.data, _LASTING_FAULTS)
