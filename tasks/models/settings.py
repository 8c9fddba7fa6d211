"""The choice of method, and whatever the methods read while they are fitted."""

from typing import Literal

from pydantic import Field

from firstlight.tasks.models.blend.settings import BlendSettings
from firstlight.tasks.models.cgaim.settings import CgaimSettings

MethodName = Literal["blend", "im-ibcf", "ibcf", "cgaim", "random"]


class MethodSettings(CgaimSettings, BlendSettings, frozen=True):
    method: MethodName = Field("blend", description="How candidates are scored.")
