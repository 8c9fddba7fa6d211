"""The commands that take settings. Each imports Prefect only once its flags are valid."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from firstlight.flows.cli.flags import with_flags
from firstlight.flows.settings import BacktestSettings, ReproduceSettings, ServeSettings, Settings
from firstlight.tasks.core.terminal import printable_lines


def _run(settings: Settings) -> None:
    with _quiet_prefect():
        from firstlight.flows.pipeline import recommend

        recommend(settings)


def _evaluate(settings: BacktestSettings) -> None:
    with _quiet_prefect():
        from firstlight.flows.evaluate import backtest

        backtest(settings)


def _reproduce(settings: ReproduceSettings) -> None:
    with _quiet_prefect():
        from firstlight.flows.reproduce import reproduce_papers

        reproduce_papers(settings)


def _serve(settings: ServeSettings) -> None:
    from firstlight.flows.serve import serve_on_schedule

    serve_on_schedule(settings)


def _check(settings: Settings) -> None:
    from firstlight.flows.cli.check import check as check_inputs

    print(printable_lines(check_inputs(settings)))


run = with_flags(Settings, _run)
evaluate = with_flags(BacktestSettings, _evaluate)
reproduce = with_flags(ReproduceSettings, _reproduce)
serve = with_flags(ServeSettings, _serve)
check = with_flags(Settings, _check)


@contextmanager
def _quiet_prefect() -> Iterator[None]:
    """Provide a server, and keep Prefect's log off the terminal unless the user set its level."""
    from firstlight.flows.runtime.prefect_defaults import configured_api_url
    from firstlight.flows.runtime.server import connection_explained, temporary_server

    if "PREFECT_LOGGING_LEVEL" not in os.environ:
        os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    if not os.environ.get("PREFECT_API_URL"):
        # Only Prefect can tell whether a profile names a server. Ours starts while we import it.
        server = temporary_server()
        if configured_api_url():
            server.stop()
    with connection_explained():
        yield
