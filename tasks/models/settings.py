"""The choice of method, and whatever the methods read while building a scorer."""

from pydantic import Field

from firstlight.tasks.core.settings import Seeded
from firstlight.tasks.models.cgaim.settings import ItemBasedSettings
from firstlight.tasks.models.registry import MethodName


class MethodSettings(ItemBasedSettings, Seeded, frozen=True):
    method: MethodName = Field("blend", description="How candidates are scored.")
