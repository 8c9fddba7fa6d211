"""Our defaults for Prefect's settings. Whatever the user chose for Prefect wins."""

import os
from collections.abc import Mapping
from pathlib import Path
from urllib.request import getproxies

from firstlight.tasks.core.folders import is_writable, user_cache

NO_TELEMETRY = {
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}

_LOOPBACK_NAMES = ("127.0.0.1", "localhost")


def prefer(defaults: Mapping[str, str]) -> None:
    """Import Prefect, and apply the defaults that no variable, profile or file already decides."""
    _prepare_import()
    from prefect.settings import get_current_settings

    if missing := defaults.keys() - os.environ.keys():
        chosen = get_current_settings().to_environment_variables(
            exclude_unset=True, include_aliases=True
        )
        impose({name: defaults[name] for name in missing - chosen.keys()})


def impose(variables: Mapping[str, str]) -> None:
    """Apply settings to this process, and to those that it starts."""
    from prefect.context import refresh_global_settings_context

    os.environ.update(variables)
    refresh_global_settings_context()


def configured_api_url() -> str | None:
    prefer(NO_TELEMETRY)
    from prefect.settings import get_current_settings

    return get_current_settings().api.url


def _prepare_import() -> None:
    os.environ.setdefault("DO_NOT_TRACK", "1")
    # A container's user often has no home.
    home = Path(os.path.expanduser("~/.prefect"))  # noqa: PTH111  Path's own would raise there.
    if "PREFECT_HOME" not in os.environ and not os.access(home, os.R_OK):
        has_home = home.is_absolute() and is_writable(home)
        if not has_home and (cache := user_cache()):
            os.environ["PREFECT_HOME"] = str(cache / "prefect")
    # Prefect's clients would send even their calls to this machine through a proxy.
    proxies = getproxies()
    exempt = proxies.pop("no", "")
    if proxies and exempt != "*":
        names = dict.fromkeys([*filter(None, exempt.split(",")), *_LOOPBACK_NAMES])
        os.environ["no_proxy"] = ",".join(names)
