"""The methods by name."""

from pathlib import Path

from firstlight.tasks.core import store
from firstlight.tasks.models import content, ibcf, random, trending
from firstlight.tasks.models.base import Method, Model, Scorer
from firstlight.tasks.models.blend import model as blend
from firstlight.tasks.models.cgaim import scorer as cgaim
from firstlight.tasks.models.settings import MethodName

METHODS: dict[MethodName, Method] = {
    "blend": Method(blend.fit),
    "im-ibcf": Method(ibcf.fit),
    "ibcf": Method(ibcf.fit, interrelated=False),
    "cgaim": Method(cgaim.fit),
    "trending": Method(trending.fit),
    "content": Method(content.fit),
    "random": Method(random.fit),
}


# Here, because a saved model or scorer can be read only once its method's classes are imported.
def load_model(folder: Path) -> Model:
    return store.load(Model, folder)  # type: ignore[type-abstract]


def load_scorer(folder: Path) -> Scorer:
    return store.load(Scorer, folder)  # type: ignore[type-abstract]
