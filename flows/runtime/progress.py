"""Show on standard error which stages are running, and which have finished."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from firstlight.tasks.cache.job import Job
from firstlight.tasks.core.progress import progress_console

Execute = Callable[[Job], None]


def readable(name: str) -> str:
    return name.replace("_", " ")


@contextmanager
def with_progress(execute: Execute) -> Iterator[Execute]:
    """Wrap `execute`, so that each stage that computes gets a spinner and then a line."""
    console = progress_console()
    columns = SpinnerColumn(), TextColumn("{task.description}"), TimeElapsedColumn()
    progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)

    def execute_and_show(job: Job) -> None:
        if job.is_done():
            execute(job)
            return
        started = time.perf_counter()
        spinner = progress.add_task(readable(job.name))
        try:
            execute(job)
        finally:
            progress.remove_task(spinner)
        console.print(
            f"  {readable(job.name):<24}{time.perf_counter() - started:6.1f} s", style="dim"
        )

    with progress:
        yield execute_and_show
