"""Describe a fold's hidden items as if new, and sample lists of them to learn from."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.core.resources import blocks, in_parallel
from firstlight.tasks.models.blend.matcher import Matcher
from firstlight.tasks.models.blend.signals import Mix, fixed_weights

LIST_ITEMS = 128
MAX_LIKES = 16
_BLOCK_USERS = 128
_UNIFORM_SHARE = 0.2
_HIT_SHARE = 0.05


@dataclass(frozen=True)
class Lists:
    """For each sampled user, some liked items and a weighted sample of the rest.

    Attributes:
        items: (n_users, LIST_ITEMS) positions among the hidden items.
        signals: (n_users, LIST_ITEMS, n_signals).
        credits: (n_users, LIST_ITEMS) what a like is worth to learning; 0 for the other items.
        stands_for: (n_users, LIST_ITEMS) how many hidden items each one represents; 0 is padding.
        like_counts: (n_users,) all of the user's hidden likes, sampled or not.
    """

    items: np.ndarray
    signals: np.ndarray
    credits: np.ndarray
    stands_for: np.ndarray
    like_counts: np.ndarray

    def shares(self) -> np.ndarray:
        """Split each user's weight of one among their sampled likes."""
        counts = (self.credits > 0).sum(axis=1, keepdims=True)
        return np.asarray(self.credits / counts, np.float32)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass(frozen=True)
class Trial:
    """One fold, for a sample of its users.

    Attributes:
        traits: (n_hidden, n_traits).
    """

    matcher: Matcher
    traits: np.ndarray
    history: Interactions
    truth: Interactions

    def of_first_users(self, count: int) -> Self:
        users = slice(0, count)
        return replace(self, history=self.history.of_users(users), truth=self.truth.of_users(users))

    def scores(self, users: slice, mix: Mix, item_offsets: np.ndarray) -> np.ndarray:
        history = self.history.of_users(users)
        user_offsets = np.zeros(history.n_users, np.float32)
        return self.matcher.scores(self.matcher.entries(history), mix, user_offsets, item_offsets)

    def user_blocks(self) -> list[slice]:
        return blocks(self.history.n_users, _BLOCK_USERS)

    def credited_likes(self) -> tuple[np.ndarray, np.ndarray]:
        """Count each item's likes, plain and capped, so that a few hits cannot teach it all."""
        likes = self.truth.likes().sum(axis=0)
        return likes, likes.clip(max=max(_HIT_SHARE * likes.sum(), 1))

    def lists(self, seed: int) -> Lists:
        likes, capped = self.credited_likes()
        credits = capped / likes.clip(1)
        return Lists.joined(
            in_parallel(lambda users: self._sample(users, credits, seed), self.user_blocks())
        )

    def _sample(self, users: slice, credits: np.ndarray, seed: int) -> Lists:
        """Priority sampling (Duffield, Lund and Thorup), which favours the likely rivals."""
        generator = np.random.default_rng([seed, users.start])
        scores = self.scores(users, Mix.of(fixed_weights(1)), self.traits[:, 0] / 2)
        chances = np.exp(scores - scores.max(axis=1, keepdims=True))
        chances *= (1 - _UNIFORM_SHARE) / chances.sum(axis=1, keepdims=True)
        chances += _UNIFORM_SHARE / chances.shape[1]
        draws = 1 - generator.random(chances.shape, np.float32)

        likes = self.truth.of_users(users).likes().toarray() > 0
        lots = np.where(likes, generator.random(chances.shape, np.float32), np.inf)
        last = min(MAX_LIKES, lots.shape[1]) - 1
        is_chosen = likes & (lots <= np.partition(lots, last, axis=1)[:, last, None])
        # The padding gives short folds a threshold of zero, under which every item is certain.
        priorities = np.where(is_chosen, np.inf, chances / draws)
        priorities = np.pad(priorities, ((0, 0), (0, LIST_ITEMS + 1)))
        order = np.argpartition(-priorities, LIST_ITEMS, axis=1)
        threshold = np.take_along_axis(priorities, order[:, LIST_ITEMS, None], axis=1)
        is_real = order[:, :LIST_ITEMS] < chances.shape[1]
        items = np.where(is_real, order[:, :LIST_ITEMS], -1)

        is_liked = np.take_along_axis(is_chosen, items, axis=1) & is_real
        stands_for = (threshold / np.take_along_axis(chances, items, axis=1)).clip(1)
        stands_for = (np.where(is_liked, 1, stands_for) * is_real).astype(np.float32)
        entries = self.matcher.entries(self.history.of_users(users))
        signals = self.matcher.signals(entries, items)
        return Lists(items, signals, is_liked * credits[items], stands_for, likes.sum(axis=1))
