"""The signals that blend mixes, one to a file."""

from typing import get_args

from firstlight.tasks.models.blend.signals.appetite import Appetite
from firstlight.tasks.models.blend.signals.attributes import Attributes
from firstlight.tasks.models.blend.signals.co_likes import CoLikes
from firstlight.tasks.models.blend.signals.first_users import FirstUsers
from firstlight.tasks.models.blend.signals.groups import GroupLean
from firstlight.tasks.models.blend.signals.interrelated import Interrelated
from firstlight.tasks.models.blend.signals.launch import Launch
from firstlight.tasks.models.blend.signals.neighbours import NearItems
from firstlight.tasks.models.blend.signals.popularity import Popularity
from firstlight.tasks.models.blend.signals.profile import Profile
from firstlight.tasks.models.blend.signals.rules import Rules
from firstlight.tasks.models.blend.signals.taste import Taste
from firstlight.tasks.models.blend.signals.trend import Trend

AnySignal = (
    Taste
    | Attributes
    | Profile
    | GroupLean
    | NearItems
    | CoLikes
    | Interrelated
    | Rules
    | Popularity
    | Trend
    | Launch
    | Appetite
    | FirstUsers
)
SIGNALS: tuple[type[AnySignal], ...] = get_args(AnySignal)
