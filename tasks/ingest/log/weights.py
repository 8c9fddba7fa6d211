"""Weigh the types of event in a log."""

import re
from collections.abc import Mapping

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.schema.roles import listed, words

PURCHASE = 5.0
# Enough to outweigh the views, the cart and the purchase that led up to it.
REGRET = -100.0

_REFUNDS = "(order)?(refund|return|cancell?)(ed|ation)?(order)?"
_CARTS = "(shopping)?(carts?|basket|bag)"
_USUAL_WEIGHTS = {
    f"{_REFUNDS}|disliked?|thumbs?down|downvoted?|notinterested|hide": REGRET,
    f"impressions?|search(ed)?|removed?(from)?({_CARTS}|wishlist)?|un(like|follow|save)d?"
    "|view(ed)?(item)?list|listviewed|homepageview|(view|select)promotion": 0.0,
    "(view|click|select|visit|open|play|listen|watch|stream)(s|ed)?|pv|read": 1.0,
    "(like|fav(ou?rite)?|save|share|rate)d?|(bookmark|follow|comment|download|review)(ed)?"
    "|(add(ed)?(to)?)?wish(list)?|star(red)?|thumbs?up|upvoted?|rating": 2.0,
    f"(add(ed)?(to)?|view(ed)?)?{_CARTS}(add(ed)?|view(ed)?)?|add(ed)?"
    "|(begin|start(ed)?|initiated?)?checkout(start(ed)?)?"
    "|(add)?(payment|shipping)info(entered|submitted)?": 3.0,
    "(placed?|completed?)?(purchased?|buy|bought|order(s|ed)?|transaction|sale)"
    "(placed|completed?)?|checkoutcompleted?|completed?(checkout|payment)": PURCHASE,
}
# What was acted on may stand before or after the action: "Product Viewed", "view_item".
_THING = "(products?|items?|page|details?|content|video|article|track)*"


def weigh_events(types: list[str], chosen: Mapping[str, float], place: str) -> dict[str, float]:
    """Give each type the user's weight, or the usual one for its name.

    A type that is neither might be a complaint, so it is never guessed.
    """
    given = {_key(name): weight for name, weight in chosen.items()}
    weights = {name: given.get(_key(name), usual_weight(name)) for name in types}
    if len(types) == 1 and weights[types[0]] is None:
        return {types[0]: 1.0}
    if unknown := [name for name, weight in weights.items() if weight is None]:
        raise InputError(
            f"{place}: the event types {listed(unknown)} have no weight. Give each one, as in "
            f"--event-weights.{words(unknown[0])[:60]} 2 (0 leaves it out), "
            "or count every row alike with --event-column none.",
            tries=[{"event_weights": {**chosen, **{words(name): 0 for name in unknown[:20]}}}],
        )
    return {name: weight for name, weight in weights.items() if weight is not None}


def usual_weight(name: str) -> float | None:
    """Return the weight of a name that systems commonly give to an event.

    >>> [usual_weight(name) for name in ("view_item", "ProductAdded", "Order Completed", "ping")]
    [1.0, 3.0, 5.0, None]
    """
    key = _key(name[:100])
    usual = _USUAL_WEIGHTS.items()
    return next((w for names, w in usual if re.fullmatch(f"{_THING}({names}){_THING}", key)), None)


def sign_of_money(name: str, weights: Mapping[str, float]) -> int:
    """Tell whether an event of this type takes money in, pays it back, or only shows a price."""
    if re.fullmatch(f"{_THING}{_REFUNDS}{_THING}", _key(name[:100])):
        return -1
    if (usual := usual_weight(name)) is not None:
        return int(usual == PURCHASE)
    return int(len(weights) == 1 or weights.get(name, 0) >= PURCHASE)


def _key(name: str) -> str:
    return words(name).replace("_", "")
