"""The interface that every method meets.

Method.fit(history, known, settings) -> Model       on known items only; saved
Model.predictor(today) -> Predictor                 once for today's data; may be costly
Predictor.scorer(candidates) -> Scorer              quick; stored for the ranking stages
Scorer.scores(history)                              for any block of users
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.models.inputs import Candidates, KnownItems, Today
from firstlight.tasks.models.settings import MethodSettings
from firstlight.tasks.similarity.records import Neighbours

# Where a sentence takes an item's title. Unicode keeps this code point out of exchanged text.
TITLE = "\ufdd0"

# What fitting found, for the run's summary: `notes`, `counts` and any other JSON values.
Findings = dict[str, Any]


@dataclass(frozen=True)
class Reasons:
    """Why each of some (user, candidate) pairs scored as it did.

    Attributes:
        because_rows: (n_pairs,) int32 catalogue row of the history item that contributed most,
            or -1.
        sentences: (n_pairs,) short sentences, in which `TITLE` stands for that item's title.
        is_fallback: (n_pairs,) booleans, true where nothing personal is behind the score.
    """

    because_rows: np.ndarray
    sentences: pa.DictionaryArray
    is_fallback: np.ndarray


class Scorer(Protocol):
    """The candidates' side of a method. Subclass it as a dataclass that `store` can save.

    Each call takes a block of users with their histories by catalogue row, known and new items
    together. They need not be users of today's log. Pairs are given as `users`, ascending
    positions in that block, and `candidates`, positions among the candidates. Calls come from
    several threads at once.
    """

    def for_block(self, history: Interactions) -> "Scorer":
        """Return a scorer for this block alone, whose calls may share their work on its users."""
        return self

    def scores(self, history: Interactions) -> np.ndarray:
        """Return (n_users, n_candidates) float32 in C order; -inf where there is no score.

        Scores compare across users as well as across items, so audiences rank by them too.
        """

    def ratings(
        self, history: Interactions, users: np.ndarray, candidates: np.ndarray
    ) -> np.ndarray:
        """Return each pair's predicted rating as float32; NaN where there is none."""

    def reasons(self, history: Interactions, users: np.ndarray, candidates: np.ndarray) -> Reasons:
        """Explain each pair's score."""


@dataclass(frozen=True)
class Predictor(ABC):
    """A model that has taken in today's data. It lives in memory, and is never saved."""

    today: Today

    @abstractmethod
    def scorer(self, candidates: Candidates) -> Scorer:
        """Prepare to score these items. No item's score may depend on which others are given."""

    def audience_scorer(self, candidates: Candidates) -> Scorer:
        """Return a scorer that gives the same, but is asked only about today's own users.

        It is never stored. So it may look users up by their keys in work that this predictor
        keeps, which makes the audience of one new item after another quick.
        """
        return self.scorer(candidates)

    def similar(self, items: Candidates) -> Neighbours:
        """Return each item's most similar others, by catalogue row. By default, the papers'."""
        return items.neighbours.renumbered(self.today.rows_of_known)


class Model(ABC):
    """What a method learned. Subclass it as a dataclass that `store` can save."""

    @abstractmethod
    def predictor(self, today: Today) -> Predictor:
        """Take in today's interactions and catalogue, which may be later than the fitted ones."""


@dataclass(frozen=True)
class Method:
    """A way to score candidates.

    Attributes:
        fit: Learns from the known items and the interactions with them, by known row.
        interrelated: Whether its neighbours come from interrelated attributes or plain ones.
    """

    fit: Callable[[Interactions, KnownItems, MethodSettings], tuple[Model, Findings]]
    interrelated: bool = True
