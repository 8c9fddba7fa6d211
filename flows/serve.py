"""Run the main flow on a schedule, until stopped."""

import asyncio
import multiprocessing
import signal
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path
from tempfile import NamedTemporaryFile
from threading import Timer
from typing import Any
from uuid import UUID

from firstlight.flows.pipeline import recommend  # First, since it switches telemetry off.

# isort: split
from prefect import get_client
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.runner import Runner
from prefect.schedules import Schedule
from prefect.settings import get_current_settings
from prefect.states import Crashed
from prefect.types.entrypoint import EntrypointType

from firstlight.flows.runtime.prefect_defaults import impose
from firstlight.flows.runtime.server import connection_explained, local_server, new_secret
from firstlight.flows.settings import ServeSettings, Settings
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.folders import is_private

_SECRET_FILE = "firstlight-secret"
_GRACE_SECONDS = 2


def serve_on_schedule(settings: ServeSettings) -> None:
    """Deploy the flow to the configured server, or else to a local one, and start its runs."""
    schedule = _schedule(settings)
    parameters = Settings.taken_from(settings.anchored())
    parameters.require_deployable()
    with connection_explained(), ExitStack() as stack:
        if not get_current_settings().api.url:
            secret, place = _owner_s_secret()
            server = stack.enter_context(local_server(secret, settings.port))
            impose(server.client_settings)
            server.wait_until_ready()
            print(f"Prefect's UI is at {server.address}\nSign in with {place}.", flush=True)
        runner = _PromptRunner(name=settings.deployment, pause_on_shutdown=True)
        deployment_id = runner.add_flow(
            recommend,
            name=settings.deployment,
            schedule=schedule,
            parameters={"settings": parameters.model_dump(mode="json", exclude_defaults=True)},
            # A run that falls due while the last is still going is skipped, so none pile up.
            concurrency_limit=ConcurrencyLimitConfig(
                limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
            ),
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        assert isinstance(deployment_id, UUID)
        _close_abandoned_runs(deployment_id)
        print(f"Serving {recommend.name}/{settings.deployment}. Stop with Ctrl-C.", flush=True)
        # From here the runner answers signals, and is given the time to pause the schedule.
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGINT, runner.handle_sigterm)
        asyncio.run(runner.start())


class _PromptRunner(Runner):
    def handle_sigterm(self, *args: Any, **kwargs: Any) -> None:
        """Do not wait for a long stage to end: the output folder survives a kill."""
        deadline = Timer(_GRACE_SECONDS, _kill_runs)
        deadline.daemon = True
        deadline.start()
        super().handle_sigterm(*args, **kwargs)


def _kill_runs() -> None:
    for process in multiprocessing.active_children():
        process.kill()


def _schedule(settings: ServeSettings) -> Schedule:
    if (settings.cron is None) == (settings.interval is None):
        raise InputError("Give one schedule: --cron '0 3 * * *', or --interval 3600.")
    interval = timedelta(seconds=settings.interval) if settings.interval else None
    try:
        return Schedule(cron=settings.cron, interval=interval, timezone=settings.timezone)
    except ValueError as error:
        raise InputError(f"The schedule is not valid: {error}") from error


def _owner_s_secret() -> tuple[str, str]:
    """Return the local server's secret, and where its owner finds it: never print it to a log."""
    chosen = get_current_settings()
    if chosen.server.api.auth_string:
        return chosen.server.api.auth_string.get_secret_value(), "PREFECT_SERVER_API_AUTH_STRING"
    path = chosen.home / _SECRET_FILE
    if not (path.exists() and is_private(path) and path.read_text().strip()):
        chosen.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with NamedTemporaryFile("w", dir=chosen.home, delete=False) as draft:
            draft.write(f"{new_secret()}\n")
        Path(draft.name).replace(path)
    return path.read_text().strip(), f"the password in {path}"


def _close_abandoned_runs(deployment_id: UUID) -> None:
    """End what a killed `serve` left running, or its slot would cancel every later run."""
    unfinished = FlowRunFilter.model_validate(
        {
            "deployment_id": {"any_": [deployment_id]},
            "state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}},
        }
    )
    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=unfinished):
            crashed: Any = Crashed(message="firstlight serve was killed during this run.")
            client.set_flow_run_state(run.id, crashed, force=True)
        if limit := client.read_deployment(deployment_id).global_concurrency_limit:
            freed = GlobalConcurrencyLimitUpdate(active_slots=0)
            client.update_global_concurrency_limit(limit.name, freed)
