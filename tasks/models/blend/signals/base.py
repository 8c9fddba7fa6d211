"""What a signal is: a name, a fit, and the evidence that it yields, each piece with a prior.

Evidence has three shapes. With *factors*, a user's history is summed into a direction, and the
candidate has one too. *Links* tie the candidate to some items, which the user may have liked. An
*item feature* is about the candidate alone. A prior is the weight that learning starts from, and
keeps where the data says little.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.features.records import Features
from firstlight.tasks.models.blend.candidates import CandidateInputs
from firstlight.tasks.models.blend.history_weights import CHANNELS, Channel
from firstlight.tasks.models.blend.settings import SignalName
from firstlight.tasks.models.blend.snapshot import Snapshot

_DISLIKE_SHARE = -0.25


@dataclass(frozen=True)
class Factors:
    """(n_candidates, width) directions, to match with the history factors of the same name."""

    name: str
    directions: np.ndarray
    priors: Mapping[Channel, float]


@dataclass(frozen=True)
class Links:
    """(n_candidates, n_items) strengths, of which a row sums to about one."""

    name: str
    strengths: sp.csr_array
    priors: Mapping[Channel, float]


@dataclass(frozen=True)
class ItemFeature:
    """(n_candidates,) values, NaN where missing.

    Attributes:
        is_measured: True for a count from the log, in log units. Other features are guesses from
            attributes, which are standardised and held to the range that was learned on.
    """

    name: str
    values: np.ndarray
    prior: float = 0
    is_measured: bool = False


Evidence = Factors | Links | ItemFeature


@dataclass(frozen=True)
class SignalInputs:
    """What a signal is fitted on. The snapshot's items are the known ones.

    Attributes:
        rules: (n_known, n_known) the confidence of column -> row.
    """

    snapshot: Snapshot
    features: Features
    rules: sp.csr_array


@dataclass(frozen=True)
class Signal:
    """A subclass holds what it fitted as fields, which are saved with the model.

    Attributes:
        needs_early_likes: True if all of its evidence is zero for a candidate without likes.
        ties_items: False if its factors describe the user, so that no one like is their reason.
    """

    name: ClassVar[SignalName]
    needs_clock: ClassVar[bool] = False
    needs_early_likes: ClassVar[bool] = False
    ties_items: ClassVar[bool] = True

    @classmethod
    def fit(cls, inputs: SignalInputs) -> Self:
        return cls()

    def history_factors(self, snapshot: Snapshot, rows: np.ndarray) -> dict[str, np.ndarray]:
        """Return (len(rows), width) by name: what each item adds to its users' directions."""
        return {}

    def represent(self, candidates: CandidateInputs) -> Iterator[Evidence]:
        raise NotImplementedError


def every_channel(like_prior: float) -> dict[Channel, float]:
    """Let the mix learn from every channel, starting from likes and, against them, dislikes."""
    priors = dict.fromkeys(CHANNELS, 0.0)
    return priors | {"like": like_prior, "dislike": _DISLIKE_SHARE * like_prior}
