"""What ranking hands on. A *candidate* is a position among the items that may be listed."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import pyarrow as pa
import scipy.sparse as sp


@dataclass(frozen=True)
class Eligibility:
    """Who and what may be put together, at the moment of the run.

    Attributes:
        candidates: The ascending catalogue rows that may be listed or have an audience.
        is_released: (n_candidates,) false where the date added is still to come.
        is_eligible_user: (n_users,) whether the user meets the condition on audiences.
        bans: `user_id` and `item_id` never to show. A null stands for every user or item.
        hidden_rows: The catalogue rows of the items that are banned for everyone, or still to
            come. No reason names them, and they are nobody's similar item.
    """

    candidates: np.ndarray
    is_released: np.ndarray
    is_eligible_user: np.ndarray
    bans: pa.Table
    hidden_rows: np.ndarray


@dataclass(frozen=True)
class Constraints:
    """The business rules, by user row and candidate.

    Attributes:
        blocked: (n_users, n_candidates); an entry for each pair that is seen or never shown.
        cap_keys: (n_candidates, n_caps) int32 below n_candidates.
        caps: (n_caps,) int64. A list holds at most caps[c] items with one key in column c.
        is_released: (n_candidates,) false for an item that has an audience, but is in no list.
        gets_list, joins_audiences: (n_users,) booleans.
        is_control: (n_users,) true for a user whose list follows `trending`.
        trending: (n_candidates,) float32 scores that are the same for everyone.
        profiles: (n_candidates, n_values) unit rows that tell which items look alike. With no
            entries, lists stay in order of score.
        hidden_rows: As in `Eligibility`.
    """

    blocked: sp.csr_array
    cap_keys: np.ndarray
    caps: np.ndarray
    is_released: np.ndarray
    gets_list: np.ndarray
    joins_audiences: np.ndarray
    is_control: np.ndarray
    trending: np.ndarray
    profiles: sp.csr_array
    hidden_rows: np.ndarray

    @classmethod
    def blocking(cls, blocked: sp.csr_array) -> Self:
        """Keep these pairs apart, and apply no other rule."""
        n_users, n_candidates = blocked.shape
        return cls(
            blocked,
            cap_keys=np.zeros((n_candidates, 0), np.int32),
            caps=np.zeros(0, np.int64),
            is_released=np.ones(n_candidates, bool),
            gets_list=np.ones(n_users, bool),
            joins_audiences=np.ones(n_users, bool),
            is_control=np.zeros(n_users, bool),
            trending=np.zeros(n_candidates, np.float32),
            profiles=sp.csr_array((n_candidates, 1), dtype=np.float32),
            hidden_rows=np.zeros(0, np.int64),
        )

    def of_users(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            blocked=self.blocked[rows],
            gets_list=self.gets_list[rows],
            joins_audiences=self.joins_audiences[rows],
            is_control=self.is_control[rows],
        )

    def for_visitor(self, is_control: bool) -> Self:
        """Keep the rules about items, for one user whom no rule names."""
        everyone = np.ones(1, bool)
        return replace(
            self,
            blocked=sp.csr_array((1, self.blocked.shape[1]), dtype=bool),
            gets_list=everyone,
            joins_audiences=everyone,
            is_control=np.array([is_control]),
        )

    def longest_list(self) -> int:
        """Return a bound on the length of a list, from the candidates and each cap."""
        keys = self.cap_keys[self.is_released].T
        room = [
            np.minimum(np.bincount(column), cap).sum()
            for column, cap in zip(keys, self.caps, strict=True)
        ]
        return int(min([self.is_released.sum(), *room]))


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

    def of_users(self, rows: np.ndarray) -> Self:
        arrays = (field.name for field in fields(self) if field.name != "sentences")
        return replace(self, **{name: getattr(self, name)[rows] for name in arrays})

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Join the lists of consecutive runs of users."""
        arrays = {
            field.name: np.concatenate([getattr(part, field.name) for part in parts])
            for field in fields(cls)
            if not field.name.startswith("sentence")
        }
        codes, sentences = _joined_sentences(parts)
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


@dataclass(frozen=True)
class CodedReasons:
    """The reasons of some pairs, such as an audience's places. The fields are as in `Lists`."""

    because_rows: np.ndarray
    sentence_codes: np.ndarray
    sentences: list[str]

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        because_rows = np.concatenate([part.because_rows for part in parts])
        return cls(because_rows, *_joined_sentences(parts))


def _joined_sentences(parts: Sequence[Lists | CodedReasons]) -> tuple[np.ndarray, list[str]]:
    sentences = sorted({sentence for part in parts for sentence in part.sentences})
    code_of = {sentence: code for code, sentence in enumerate(sentences)}

    def recoded(part: Lists | CodedReasons) -> np.ndarray:
        # The extra entry keeps the padding at -1.
        codes = np.array([*(code_of[each] for each in part.sentences), -1], np.int32)
        return np.asarray(codes[part.sentence_codes])

    return np.concatenate([recoded(part) for part in parts]), sentences
