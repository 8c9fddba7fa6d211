"""What ranking hands on. A *candidate* is a position among the items that may be listed."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import scipy.sparse as sp


@dataclass(frozen=True)
class Constraints:
    """The business rules, by user row and candidate.

    Attributes:
        blocked: (n_users, n_candidates); an entry for each pair that is seen or never shown.
        cap_keys: (n_candidates,) int32 below n_candidates. A list holds at most `cap` of one key.
    """

    blocked: sp.csr_array
    cap_keys: np.ndarray
    cap: int


@dataclass(frozen=True)
class Lists:
    """Each user's list, best first. Every array is (n_users, width).

    Attributes:
        candidates: int32, padded with -1.
        scores: float32, padded with -inf.
        ratings: float32 predicted ratings; NaN where there is none.
        because_rows: int32 catalogue row of the history item that contributed most, or -1.
        sentence_codes: int32 positions in `sentences`, in which `TITLE` stands for that item.
        is_fallback: True where nothing personal is behind the score.
        is_promoted: True where the item is listed only to meet the minimum exposure.
    """

    candidates: np.ndarray
    scores: np.ndarray
    ratings: np.ndarray
    because_rows: np.ndarray
    sentence_codes: np.ndarray
    is_fallback: np.ndarray
    is_promoted: np.ndarray
    sentences: list[str]

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Join the lists of consecutive runs of users."""
        sentences = sorted({sentence for part in parts for sentence in part.sentences})
        code_of = {sentence: code for code, sentence in enumerate(sentences)}

        def recoded(part: Self) -> np.ndarray:
            # The extra entry keeps the padding at -1.
            codes = np.array([*(code_of[each] for each in part.sentences), -1], np.int32)
            return np.asarray(codes[part.sentence_codes])

        arrays = {
            field.name: np.concatenate([getattr(part, field.name) for part in parts])
            for field in fields(cls)
            if not field.name.startswith("sentence")
        }
        codes = np.concatenate([recoded(part) for part in parts])
        return cls(**arrays, sentence_codes=codes, sentences=sentences)


@dataclass(frozen=True)
class Audiences:
    """Each candidate's users, best first.

    Attributes:
        user_rows: (n_candidates, size) int32, padded with -1.
        scores: (n_candidates, size) float32, padded with -inf.
    """

    user_rows: np.ndarray
    scores: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Keep the best among consecutive runs of users. The lower user row wins a tie."""
        user_rows = np.hstack([part.user_rows for part in parts])
        scores = np.hstack([part.scores for part in parts])
        best = np.argsort(-scores, axis=1, kind="stable")[:, : parts[0].scores.shape[1]]
        return cls(np.take_along_axis(user_rows, best, 1), np.take_along_axis(scores, best, 1))
