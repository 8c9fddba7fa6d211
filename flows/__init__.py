"""The Prefect flows, and the command line that starts them.

    from firstlight.flows import Settings
    from firstlight.flows import recommend

    latest = recommend(Settings(interactions="orders.csv", items="products.csv"))

Each name is imported on first use, because Prefect alone takes a second to load.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from firstlight.flows.evaluate import backtest
    from firstlight.flows.pipeline import recommend
    from firstlight.flows.reproduce import reproduce_papers
    from firstlight.flows.settings import BacktestSettings, ReproduceSettings, Settings

__all__ = [
    "BacktestSettings",
    "ReproduceSettings",
    "Settings",
    "backtest",
    "recommend",
    "reproduce_papers",
]

_MODULES = {"backtest": "evaluate", "recommend": "pipeline", "reproduce_papers": "reproduce"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'settings')}"), name)
