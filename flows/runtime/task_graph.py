"""Carry stages out as Prefect tasks: cached across runs, retried, logged, and linked by files."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import UUID

from firstlight.flows.runtime.prefect_api import (
    NO_CACHE,
    Completed,
    State,
    StateDetails,
    get_run_logger,
    task,
)
from firstlight.flows.runtime.progress import readable
from firstlight.tasks.cache.fingerprint import paths_in
from firstlight.tasks.cache.job import Job, computing_seconds
from firstlight.tasks.core.summary import SUMMARY, read_summary
from firstlight.tasks.core.terminal import printable_lines

Step = Callable[[], Any]

RETRY_DELAYS = [1.0, 5.0]
_LASTING_FAULTS = (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError)
_PATHS_LOGGED = 5


@dataclass
class TaskGraph:
    """The tasks of one flow run. One feeds another if it made a file that the other is given.

    Attributes:
        producers: The task run that made each folder, or found each input file.
    """

    producers: dict[Path, UUID] = field(default_factory=dict)

    def run(self, job: Job) -> None:
        """Run a job unless Prefect's cache has its record and the folder still matches its seal."""
        was_done = job.is_done()

        def compute() -> str:
            job.run()
            return job.out.name

        def finish(run_id: UUID) -> str:
            self.producers[job.out] = run_id
            return _account_of(job, was_done=was_done)

        self._carry_out(
            job.name,
            compute,
            job.arguments,
            finish,
            description=job.compute.__doc__,
            # The folder's name already hashes the inputs, settings, code and libraries.
            cache_key_fn=lambda context, parameters: f"{job.out.name}.json",
            refresh_cache=not was_done,
            result_storage=job.out.parent,
            result_serializer="json",
        )

    def attempt(self, name: str, step: Step, inputs: object = ()) -> Any:
        """Run a step that must look at the world every time. `inputs` holds the paths it reads."""
        started = time.perf_counter()
        results: list[Any] = []

        def finish(run_id: UUID) -> str:
            paths = list(paths_in(results[0]))
            self.producers.update(dict.fromkeys(paths, run_id))
            lines = [f"Finished in {time.perf_counter() - started:.1f} s.", *paths[:_PATHS_LOGGED]]
            return "\n".join(map(str, lines))

        self._carry_out(
            name,
            lambda: results.append(step()),
            inputs,
            finish,
            cache_policy=NO_CACHE,
            persist_result=False,
        )
        return results[0]

    def upstream_of(self, inputs: object) -> list[State[Any]]:
        """Name the tasks that made these inputs, in the form that Prefect's `wait_for` takes."""
        places = {place for path in paths_in(inputs) for place in (path, *path.parents)}
        run_ids = {self.producers[place] for place in places if place in self.producers}
        return [
            Completed(data=str(run_id), state_details=StateDetails(task_run_id=run_id))
            for run_id in run_ids
        ]

    def _carry_out(
        self, name: str, step: Step, inputs: object, finish: Callable[[UUID], str], **options: Any
    ) -> None:
        # A hook, because Prefect does not call a task whose record is in its cache.
        def log_outcome(task: Any, task_run: Any, state: State[Any]) -> None:
            get_run_logger().info(printable_lines(finish(task_run.id)))

        task(
            name=readable(name),
            task_run_name=readable(name),
            retries=len(RETRY_DELAYS),
            retry_delay_seconds=RETRY_DELAYS,
            retry_condition_fn=_can_pass,
            on_completion=[log_outcome],
            **options,
        )(step)(wait_for=self.upstream_of(inputs))


def _account_of(job: Job, *, was_done: bool) -> str:
    seconds = computing_seconds(job.out)
    lines = [
        f"Reused {job.out.name}, which took {seconds:.1f} s to compute."
        if was_done
        else f"Computed {job.out.name} in {seconds:.1f} s."
    ]
    if (job.out / SUMMARY).exists():
        summary = read_summary(job.out)
        counts = summary.get("counts", {}).items()
        lines += [", ".join(f"{readable(name)}: {count}" for name, count in counts)]
        lines += summary.get("notes", [])
    return "\n".join(filter(None, lines))


def _can_pass(task: Any, task_run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, OSError) and not isinstance(state.data, _LASTING_FAULTS)
