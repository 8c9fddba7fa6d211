"""The choice of method, and whatever the methods read while building a scorer."""

from pydantic import Field

from firstlight.tasks.item_based.settings import ItemBasedSettings
from firstlight.tasks.methods.registry import MethodName
from firstlight.tasks.settings import Seeded


class MethodSettings(ItemBasedSettings, Seeded, frozen=True):
    method: MethodName = Field("blend", description="How candidates are scored.")
