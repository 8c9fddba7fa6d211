"""Learn the mix from the folds, and measure it on items that it has not learned from."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from firstlight.tasks.core.resources import in_parallel
from firstlight.tasks.models.blend.fold_scoring import ScoredFold
from firstlight.tasks.models.blend.mixing import (
    DISCOUNTS,
    TOP,
    Prior,
    climb,
    ideal_gains,
    signal_worth,
    softmax_weights,
)
from firstlight.tasks.models.blend.representations import ItemRepresentations, Weight
from firstlight.tasks.models.blend.signal_weights import SignalWeights, feature_scales
from firstlight.tasks.models.blend.signals.popularity import PREDICTED_POPULARITY
from firstlight.tasks.models.blend.training_lists import TrainingLists, sample_lists

MIN_LISTS = 100
WANTED_LISTS = 4000
_PULL_PER_LIST = 4
# All of a night's lists share its items, so they say less about an item feature than it seems.
_MEASURED_PULL_PER_LIST = 100
_PULL_PER_ITEM = 200
_GUIDE_POPULARITY = 0.5


@dataclass(frozen=True)
class LearnedMix:
    weights: SignalWeights
    findings: dict[str, Any]


def fixed_mix(examples: ItemRepresentations) -> LearnedMix:
    """Keep every prior. A handful of items says little about how far a feature varies."""
    scales = {name: replace(scale, spread=1) for name, scale in feature_scales([examples]).items()}
    return LearnedMix(SignalWeights({}, scales), {})


def learn_mix(folds: list[ScoredFold], how: str, seed: int) -> LearnedMix:
    weights = list({w.name: w for fold in folds for w in fold.items.weights}.values())
    names, scales = [w.name for w in weights], feature_scales([fold.items for fold in folds])
    spread = scales[PREDICTED_POPULARITY].spread if PREDICTED_POPULARITY in scales else 0
    guide = SignalWeights({PREDICTED_POPULARITY: _GUIDE_POPULARITY * spread}, scales)
    lists = sample_lists(folds, guide, names, seed)
    prior = _prior(folds, weights, len(lists.items))

    def named(values: np.ndarray) -> SignalWeights:
        return SignalWeights(dict(zip(names, values.tolist(), strict=True)), scales)

    start = softmax_weights(_without_held_out(lists, folds), prior, prior.mean)
    learned = climb(lists, prior, softmax_weights(lists, prior, start))
    findings: dict[str, Any] = {
        "signal_worth": signal_worth(lists, learned, np.array([w.signal for w in weights]))
    }
    if held_out := [fold for fold in folds if fold.is_held_out]:
        findings["holdout"] = {"how": how, **_quality(held_out, named(start))}
    return LearnedMix(named(learned), findings)


def _prior(folds: list[ScoredFold], weights: list[Weight], n_lists: int) -> Prior:
    """Hold guesses about items back by the number of items behind them, which hits make small."""
    likes = np.concatenate([fold.credited_likes()[1] for fold in folds])
    effective_items = likes.sum() ** 2 / (likes**2).sum()
    is_guess = np.array([weight.is_guess for weight in weights])
    is_personal = np.array([weight.channel is not None for weight in weights])
    per_list = np.where(is_personal, _PULL_PER_LIST, _MEASURED_PULL_PER_LIST) / n_lists
    strength = np.where(is_guess, _PULL_PER_ITEM / effective_items, per_list)
    return Prior(np.array([weight.prior for weight in weights], float), strength)


def _without_held_out(lists: TrainingLists, folds: list[ScoredFold]) -> TrainingLists:
    """Give no credit to the held-out folds, nor in any other to the items that are new in them."""
    held = [fold.candidates[fold.is_new] for fold in folds if fold.is_held_out]
    ends = np.cumsum([fold.history.n_users for fold in folds])
    credits = lists.credits.copy()
    for fold, end in zip(folds, ends, strict=True):
        is_held = fold.is_held_out | np.isin(fold.candidates, np.concatenate([[], *held]))
        own = slice(end - fold.history.n_users, end)
        credits[own] *= ~is_held[lists.items[own]]
    return replace(lists, credits=credits)


def _quality(folds: list[ScoredFold], weights: SignalWeights) -> dict[str, float]:
    """Return NDCG@20 of the mix, of random order and, where it differs from that, of trending."""

    def gains(work: tuple[ScoredFold, slice]) -> np.ndarray:
        fold, users = work
        likes = fold.truth.of_users(users).likes().toarray()
        discounts = DISCOUNTS[: likes.shape[1]]

        def gain(scores: np.ndarray) -> np.ndarray:
            top = np.argsort(-scores, axis=1, kind="stable")[:, :TOP]
            return np.asarray(np.take_along_axis(likes, top, axis=1) @ discounts)

        found = gain(fold.scores(users, weights.for_items(fold.items)))
        by_chance = by_trend = likes.mean(axis=1) * discounts.sum()
        if fold.trending is not None:
            by_trend = gain(fold.without_seen(users, np.tile(fold.trending, (len(likes), 1))))
        return np.asarray([found, by_chance, by_trend] / ideal_gains(likes.sum(axis=1).astype(int)))

    work = [(fold, users) for fold in folds for users in fold.user_blocks()]
    ndcg, random_ndcg, trending_ndcg = np.hstack(in_parallel(gains, work)).mean(axis=1).tolist()
    has_trend = any(fold.trending is not None for fold in folds)
    return {
        "ndcg": ndcg,
        "random_ndcg": random_ndcg,
        **({"trending_ndcg": trending_ndcg} if has_trend else {}),
        "items": len(np.unique(np.concatenate([fold.candidates for fold in folds]))),
        "users": len(np.unique(np.concatenate([fold.history.user_keys for fold in folds]))),
    }
