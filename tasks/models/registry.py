"""The methods by name. A method's module is imported only once it is used."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal, cast, get_type_hints

if TYPE_CHECKING:
    from firstlight.tasks.models.base import Scorer

MethodName = Literal["blend", "im-ibcf", "ibcf", "cgaim", "random"]


@dataclass(frozen=True)
class Method:
    """A way to score candidates.

    Attributes:
        module: Holds `build_scorer(sources, settings)`.
        interrelated: Whether its neighbours come from interrelated attributes or plain ones.
    """

    module: str
    interrelated: bool = True

    def builder(self) -> Callable[..., "Scorer"]:
        return cast(Callable[..., "Scorer"], import_module(self.module).build_scorer)


METHODS: dict[MethodName, Method] = {
    "blend": Method("firstlight.tasks.models.blend.scorer"),
    "im-ibcf": Method("firstlight.tasks.models.ibcf"),
    "ibcf": Method("firstlight.tasks.models.ibcf", interrelated=False),
    "cgaim": Method("firstlight.tasks.models.cgaim.scorer"),
    "random": Method("firstlight.tasks.models.random"),
}


def save_scorer(scorer: "Scorer", method: MethodName, folder: Path) -> None:
    from firstlight.tasks.core import store

    store.save(scorer, folder)
    (folder / "method.json").write_text(json.dumps(method), encoding="utf-8")


def load_scorer(folder: Path) -> "Scorer":
    """Read a saved scorer as the class that its method's `build_scorer` returns."""
    from firstlight.tasks.core import store

    method = METHODS[json.loads((folder / "method.json").read_bytes())]
    scorer: Scorer = store.load(get_type_hints(method.builder())["return"], folder)
    return scorer
