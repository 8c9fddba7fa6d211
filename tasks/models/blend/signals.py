"""The signals for a (user, item) pair, and the weights that mix them.

There are three shapes. In a *space*, the user's history is summed into a direction, and the item
has a predicted one. A *link* ties the item to some known items, which the user may have liked. A
*trait* is about the item alone.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from firstlight.tasks.models.blend.channels import CHANNELS, DISLIKE, LIKE, RARE, RECENT, STRONG
from firstlight.tasks.models.blend.settings import Signal


class Space(NamedTuple):
    name: str
    signal: Signal
    fixed_weight: float


class Link(NamedTuple):
    name: str
    signal: Signal
    channel: int
    fixed_weight: float


SPACES = (
    Space("taste", "taste", 1.5),
    Space("mainstream", "taste", 0.3),
    Space("attributes", "attributes", 0.5),
    Space("groups", "groups", 0.05),
)
# Eight, so that one vector instruction serves all of a pair's links.
LINKS = (
    Link("near", "neighbours", LIKE, 0),
    Link("near", "neighbours", RARE, 0.2),
    Link("near", "neighbours", STRONG, 0.1),
    Link("near", "neighbours", RECENT, 0),
    Link("nearest", "neighbours", LIKE, 0.1),
    Link("co-liked", "co-likes", RARE, 0.1),
    Link("interrelated", "interrelated", LIKE, 0.02),
    Link("rules", "rules", LIKE, 0.02),
)
LINK_CHANNELS = np.array([link.channel for link in LINKS])
_FIXED_POPULARITY_WEIGHT = 0.15
_FIXED_DISLIKE_SHARE = -0.25


@dataclass(frozen=True)
class Mix:
    """A weight for every signal.

    Attributes:
        spaces: (n_channels, n_spaces) float32.
        links: (n_links,) float32.
        traits: (n_traits,) float32, for standardised traits. The first is predicted popularity.
    """

    spaces: np.ndarray
    links: np.ndarray
    traits: np.ndarray

    @classmethod
    def of(cls, weights: np.ndarray) -> Self:
        """Split a flat vector of weights, ordered as `signals_of_weights` is."""
        cuts = np.cumsum([len(CHANNELS) * len(SPACES), len(LINKS)])
        spaces, links, traits = np.split(weights.astype(np.float32), cuts)
        return cls(spaces.reshape(len(CHANNELS), -1), links, traits)


def fixed_weights(n_traits: int) -> np.ndarray:
    """Return the weights that learning starts from, and keeps where the data says little."""
    spaces, traits = np.zeros((len(CHANNELS), len(SPACES))), np.zeros(n_traits)
    spaces[LIKE] = [space.fixed_weight for space in SPACES]
    spaces[DISLIKE] = _FIXED_DISLIKE_SHARE * spaces[LIKE]
    traits[0] = _FIXED_POPULARITY_WEIGHT
    return np.concatenate([spaces.ravel(), [link.fixed_weight for link in LINKS], traits])


def signals_of_weights(n_traits: int) -> np.ndarray:
    """Name the signal that each weight belongs to."""
    spaces = [space.signal for space in SPACES] * len(CHANNELS)
    return np.array(spaces + [link.signal for link in LINKS] + ["popularity"] * n_traits)
