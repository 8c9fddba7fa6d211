"""Spread shards and folds over a Dask cluster whose workers share the output folder."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from firstlight.flows.runtime.prefect_api import NO_CACHE, task
from firstlight.flows.runtime.task_graph import TaskGraph
from firstlight.tasks.cache.code import installation_fingerprint
from firstlight.tasks.cache.stage import StageCache, StageRun
from firstlight.tasks.core.errors import InputError, TransientError
from firstlight.tasks.core.settings import ResourceSettings

Work = Callable[[Any], Any]

_WORKER_WAIT_SECONDS = 120


@dataclass(frozen=True)
class Assignment:
    """One piece of work, with what a worker needs to do it as the flow's own machine would."""

    work: Work
    piece: Any
    cache_folder: Path
    limits: ResourceSettings
    code: str
    graph: TaskGraph

    def carry_out(self) -> tuple[Any, list[StageRun], TaskGraph]:
        if not self.cache_folder.is_dir():
            raise InputError(
                f"A Dask worker cannot see {self.cache_folder}. "
                "Mount the --out folder at the same path on every worker."
            )
        if installation_fingerprint() != self.code:
            raise InputError(
                "A Dask worker has other versions of Firstlight, Python or their libraries. "
                "Install the same ones on every machine, and restart the workers."
            )
        with StageCache(self.cache_folder, self.limits, self.graph.run).in_use() as cache:
            return self.work(self.piece), cache.runs, self.graph


@task(
    name="work on Dask", task_run_name="piece {number}", cache_policy=NO_CACHE, persist_result=False
)
def _on_worker(carry_out: Callable[[], Any], number: int) -> Any:
    return carry_out()


@contextmanager
def dask_map(
    address: str, cache: StageCache, graph: TaskGraph
) -> Iterator[Callable[[Work, Iterable[Any]], list[Any]]]:
    """Connect to a scheduler, and yield a `map` that runs on its workers.

    Dask gives a lost worker's pieces to the others, which find its finished stages in the cache.
    """
    try:
        from distributed import Client, KilledWorker
        from prefect_dask.task_runners import DaskTaskRunner
    except ModuleNotFoundError:
        raise InputError(
            "--dask-scheduler needs the dask extra. Install it with `pip install '.[dask]'`."
        ) from None

    def map_on_workers(work: Work, pieces: Iterable[Any]) -> list[Any]:
        futures = []
        for number, piece in enumerate(pieces, start=1):
            assignment = Assignment(
                work, piece, cache.folder, cache.limits, installation_fingerprint(), graph
            )
            parameters = {"carry_out": assignment.carry_out, "number": number}
            futures.append(runner.submit(_on_worker, parameters))
        # Even after a failure, no worker may go on writing once the lock is released.
        for future in futures:
            while not future.wrapped_future.done():
                require_a_worker()  # With none left, Dask would wait for ever.
                future.wait(timeout=5)
        try:
            outcomes = [future.result() for future in futures]
        except (KilledWorker, CancelledError) as error:
            raise TransientError(
                f"Dask gave up on a piece of work: {error} "
                "Look at the workers' logs. If they ran out of memory, raise --shards."
            ) from error
        for _, runs, there in outcomes:
            cache.runs.extend(runs)
            graph.producers.update(there.producers)
        return [result for result, *_ in outcomes]

    def require_a_worker() -> None:
        with _faults_explained(address):
            runner.client.wait_for_workers(1, timeout=_WORKER_WAIT_SECONDS)

    with _faults_explained(address):
        chosen = Client(address, set_as_default=False)
    with chosen, DaskTaskRunner(address=address) as runner:
        # The runner follows the current client, such as a notebook's, whatever address it has.
        with chosen.as_current():
            require_a_worker()
        yield map_on_workers


@contextmanager
def _faults_explained(address: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(
            f"--dask-scheduler {address!r} is not an address: {error}. Write tcp://HOST:PORT."
        ) from error
    except OSError as error:
        raise TransientError(
            f"No Dask worker answered through {address}: {error}. "
            "Start the scheduler and its workers, or leave --dask-scheduler out."
        ) from error
