"""Sample lists of each fold's candidates to learn from."""

from dataclasses import dataclass

import numpy as np

from firstlight.tasks.core.resources import in_parallel
from firstlight.tasks.models.blend.fold_scoring import ScoredFold
from firstlight.tasks.models.blend.signal_weights import SignalWeights

LIST_ITEMS = 128
MAX_LIKES = 16
_UNIFORM_SHARE = 0.2


@dataclass(frozen=True)
class TrainingLists:
    """For each sampled user, some liked items and a weighted sample of the rest.

    Attributes:
        items: (n_users, LIST_ITEMS) positions among the fold's candidates.
        signals: (n_users, LIST_ITEMS, n_weights).
        credits: (n_users, LIST_ITEMS) what a like is worth to learning; 0 for the other items.
        stands_for: (n_users, LIST_ITEMS) how many candidates each one represents; 0 is padding.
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
        return np.asarray(self.credits / counts.clip(1), np.float32)


def sample_lists(
    folds: list[ScoredFold], guide: SignalWeights, names: list[str], seed: int
) -> TrainingLists:
    """Sample a list for each user, with a signal for each of `names`. `guide` finds the rivals."""
    starts = np.cumsum([0] + [fold.history.n_users for fold in folds])
    shape = (starts[-1], min(LIST_ITEMS, max(len(fold.candidates) for fold in folds)))
    lists = TrainingLists(
        items=np.empty(shape, np.int32),
        signals=np.empty((*shape, len(names)), np.float32),
        credits=np.empty(shape, np.float32),
        stands_for=np.empty(shape, np.float32),
        like_counts=np.empty(shape[0], np.int64),
    )
    places = [{w.name: place for place, w in enumerate(fold.items.weights)} for fold in folds]
    guides = [guide.for_items(fold.items) for fold in folds]
    # A weight that a fold lacks takes the last column, which holds zeros.
    features = [np.pad(guide.features(fold.items), ((0, 0), (0, 1))) for fold in folds]

    def fill(work: tuple[int, slice]) -> None:
        number, users = work
        fold, own = folds[number], slice(starts[number] + users.start, starts[number] + users.stop)
        likes, capped = fold.credited_likes()
        liked = fold.truth.of_users(users).likes().toarray() > 0
        generator = np.random.default_rng([seed, users.start])
        scores = fold.scores(users, guides[number])
        items, is_liked, lists.stands_for[own] = _sample(scores, liked, shape[1], generator)
        entries = fold.scorer.encoder.entries(fold.history.of_users(users))
        found = np.concatenate([fold.scorer.signals(entries, items), features[number][items]], 2)
        columns = [places[number].get(name, -1) for name in names]
        np.take(found, columns, axis=2, out=lists.signals[own], mode="wrap")
        lists.items[own], lists.like_counts[own] = items, liked.sum(axis=1)
        lists.credits[own] = is_liked * (capped / likes.clip(1))[items]

    in_parallel(fill, [(n, users) for n, fold in enumerate(folds) for users in fold.user_blocks()])
    return lists


def _sample(
    scores: np.ndarray, likes: np.ndarray, size: int, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Priority sampling (Duffield, Lund and Thorup), which favours the likely rivals.

    Returns:
        Each list's items, which of them are liked, and how many candidates each stands for.
    """
    chances = np.exp(scores - scores.max(axis=1, keepdims=True))
    chances *= (1 - _UNIFORM_SHARE) / chances.sum(axis=1, keepdims=True)
    chances += _UNIFORM_SHARE / chances.shape[1]
    draws = 1 - generator.random(chances.shape, np.float32)

    lots = np.where(likes, generator.random(chances.shape, np.float32), np.inf)
    last = min(MAX_LIKES, lots.shape[1]) - 1
    is_chosen = likes & (lots <= np.partition(lots, last, axis=1)[:, last, None])
    # The padding gives short folds a threshold of zero, under which every item is certain.
    priorities = np.where(is_chosen, np.inf, chances / draws * np.isfinite(scores))
    priorities = np.pad(priorities, ((0, 0), (0, size + 1)))
    order = np.argpartition(-priorities, size, axis=1)
    threshold = np.take_along_axis(priorities, order[:, size, None], axis=1)
    is_real = np.take_along_axis(priorities, order[:, :size], axis=1) > 0
    items = np.where(is_real, order[:, :size], -1)

    is_liked = np.take_along_axis(is_chosen, items, axis=1) & is_real
    stands_for = (threshold / np.take_along_axis(chances, items, axis=1)).clip(1)
    return items, is_liked, (np.where(is_liked, 1, stands_for) * is_real).astype(np.float32)
