"""Run the main flow on a schedule, until stopped."""

import signal
from contextlib import ExitStack
from datetime import timedelta

from firstlight.flows.runtime.prefect_defaults import configured_api_url
from firstlight.flows.runtime.server import connection_explained, local_server, use_server
from firstlight.flows.settings import ServeSettings, Settings
from firstlight.tasks.core.errors import InputError


def serve_on_schedule(settings: ServeSettings) -> None:
    """Deploy the flow to the configured server, or else to a local one, and start its runs."""
    if (settings.cron is None) == (settings.interval is None):
        raise InputError("Give one schedule: --cron '0 3 * * *', or --interval 3600.")
    parameters = Settings.taken_from(settings.anchored())
    parameters.require_deployable()
    api_url = configured_api_url()
    from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
    from prefect.schedules import Schedule
    from prefect.types.entrypoint import EntrypointType

    interval = timedelta(seconds=settings.interval) if settings.interval else None
    try:
        schedule = Schedule(cron=settings.cron, interval=interval, timezone=settings.timezone)
    except ValueError as error:
        raise InputError(f"The schedule is not valid: {error}") from error

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with connection_explained(), ExitStack() as stack:
        if not api_url:
            server = stack.enter_context(local_server(temporary=False, port=settings.port))
            use_server(server)
            server.wait_until_ready()
            print(f"Prefect's UI is at {server.address}", flush=True)
        from firstlight.flows.pipeline import recommend

        recommend.serve(
            name=settings.deployment,
            schedule=schedule,
            parameters={"settings": parameters.model_dump(mode="json", exclude_defaults=True)},
            # A run that falls due while the last is still going is skipped, so none pile up.
            global_limit=ConcurrencyLimitConfig(
                limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
            ),
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
