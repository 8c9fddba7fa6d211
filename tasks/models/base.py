"""The interface between a method and the ranking stage."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pyarrow as pa

from firstlight.tasks.core.dataset import Interactions

# Where a sentence takes an item's title. Unicode keeps this code point out of exchanged text.
TITLE = "\ufdd0"


@dataclass(frozen=True)
class Reasons:
    """Why each of some (user, candidate) pairs scored as it did.

    Attributes:
        because_rows: (n_pairs,) int32 known row of the history item that contributed most, or -1.
        sentences: (n_pairs,) short sentences, in which `TITLE` stands for that item's title.
        is_fallback: (n_pairs,) booleans, true where nothing personal is behind the score.
    """

    because_rows: np.ndarray
    sentences: pa.DictionaryArray
    is_fallback: np.ndarray


class Scorer(Protocol):
    """A dataclass that holds the candidates' side of a method, for `store` to save.

    Each call takes a block of users with their histories. Pairs are given as `users`, ascending
    positions in that block, and `candidates`, positions among the candidates. Calls come from
    several threads at once.
    """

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
