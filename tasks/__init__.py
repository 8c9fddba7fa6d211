"""The stages of the pipeline, and the model that they fit as one object.

    from firstlight.tasks import Recommender

It is imported on first use, so that a command that computes nothing starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from firstlight.tasks.core.errors import InputError
    from firstlight.tasks.recommender import Recommender

__all__ = ["InputError", "Recommender"]

_MODULES = {"InputError": "core.errors", "Recommender": "recommender"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
