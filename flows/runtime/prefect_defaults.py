"""Our defaults for Prefect's settings. Whatever the user chose for Prefect wins."""

import os
from collections.abc import Mapping

NO_TELEMETRY = {
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}

# Task records are written once, at shutdown. Written one by one, the last few would be lost.
TEMPORARY_SERVER = {
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "1000",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "3600",
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "120",
}


def prefer(defaults: Mapping[str, str]) -> None:
    """Import Prefect, and apply the defaults that no variable, profile or file already decides."""
    os.environ.setdefault("DO_NOT_TRACK", "1")  # Read while Prefect is imported.
    from prefect.context import refresh_global_settings_context
    from prefect.settings import get_current_settings

    missing = defaults.keys() - os.environ.keys()
    if missing:
        chosen = get_current_settings().to_environment_variables(
            exclude_unset=True, include_aliases=True
        )
        os.environ.update({name: defaults[name] for name in missing - chosen.keys()})
        refresh_global_settings_context()


def configured_api_url() -> str | None:
    prefer(NO_TELEMETRY)
    from prefect.settings import get_current_settings

    return get_current_settings().api.url
