"""Weigh the types of event in a log."""

import re
from collections.abc import Mapping

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.schema.roles import listed, words

_USUAL_WEIGHTS = {
    "impression|remove(d)?(from)?(cart|basket)|search": 0.0,
    "(page|product|item|detail)?(view(ed)?|click(s|ed)?)(item)?|pv|visit|open|read|play|listen"
    "|watch|stream": 1.0,
    "like|fav(ou?rite)?|save|share|bookmark|follow|comment|download|(addto)?wishlist": 2.0,
    "(add(ed)?(to)?)?(carts?|basket|bag)|(begin)?checkout": 3.0,
    "purchased?|buy|bought|order(s|ed)?|transaction|sale": 5.0,
}


def weigh_events(types: list[str], chosen: Mapping[str, float], place: str) -> dict[str, float]:
    """Give each type the user's weight, or the usual one for its name.

    A type that is neither might be a return or a complaint, so it is never guessed.
    """
    given = {_key(name): weight for name, weight in chosen.items()}
    weights = {name: given.get(_key(name), _usual_weight(name)) for name in types}
    if len(types) == 1 and weights[types[0]] is None:
        return {types[0]: 1.0}
    if unknown := [name for name, weight in weights.items() if weight is None]:
        raise InputError(
            f"{place}: the event types {listed(unknown)} have no weight. Give each one, as in "
            f"--event-weights.{words(unknown[0])[:60]} 2 (0 leaves it out), "
            "or count every row alike with --event-column none."
        )
    return {name: weight for name, weight in weights.items() if weight is not None}


def _key(name: str) -> str:
    return words(name).replace("_", "")


def _usual_weight(name: str) -> float | None:
    usual = _USUAL_WEIGHTS.items()
    return next((weight for names, weight in usual if re.fullmatch(names, _key(name))), None)
