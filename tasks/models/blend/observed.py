"""Let an item's own interactions, where it has some, correct what its attributes suggest."""

from dataclasses import replace

import numpy as np

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.features.vectors import unit_rows
from firstlight.tasks.models.blend.algebra import scaled
from firstlight.tasks.models.blend.known import co_liked, popularity
from firstlight.tasks.models.blend.lessons import POPULARITY_FLOOR
from firstlight.tasks.models.blend.portraits import Portraits, shares_of_rows

# With this many likes, an item's users and its attributes count equally.
EVEN_LIKES = 5
_EARLY_POPULARITY_WEIGHT = 0.5


def with_interactions(
    portraits: Portraits,
    known_tastes: np.ndarray,
    history: Interactions,
    own: Interactions,
    known_rows: np.ndarray,
) -> tuple[Portraits, np.ndarray]:
    """Return the corrected portraits, and what to add to each item's score.

    Args:
        own: The likes of the described items, by their position, for the history's users.
        known_rows: (n_items,) -1 for an item that is not known.
    """
    likes = own.likes()
    counts = likes.sum(axis=0)
    trust = (counts / (counts + EVEN_LIKES)).astype(np.float32)

    user_tastes = unit_rows(history.likes() @ known_tastes)
    tastes = unit_rows(likes.T @ (user_tastes - user_tastes.mean(axis=0)))
    tastes = unit_rows(portraits.directions[0] * (1 - trust[:, None]) + tastes * trust[:, None])
    together = scaled(shares_of_rows(co_liked(history, own, known_rows)), trust)
    links = dict(portraits.links)
    for name in ("near", "nearest", "co-liked"):
        links[name] = scaled(links[name], 1 - trust) + together

    # A known item's popularity is measured. A new one has had little time, so its likes only add.
    measured = np.log(popularity(history, history.is_like) + POPULARITY_FLOOR)[known_rows]
    gains = np.where(
        known_rows >= 0,
        measured - portraits.traits[:, 0],
        _EARLY_POPULARITY_WEIGHT * np.log1p(counts),
    )
    return replace(portraits, directions=[tastes, *portraits.directions[1:]], links=links), gains
