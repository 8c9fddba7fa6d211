"""Fit the whole method: study the known items, try hidden ones, and learn the mix."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.core.resources import in_parallel
from firstlight.tasks.models.blend.folds import Fold, choose_folds
from firstlight.tasks.models.blend.known import Known
from firstlight.tasks.models.blend.lessons import Lessons
from firstlight.tasks.models.blend.matcher import Matcher
from firstlight.tasks.models.blend.mixing import (
    DISCOUNTS,
    TOP,
    Prior,
    ideal_gains,
    learn_weights,
    signal_worth,
)
from firstlight.tasks.models.blend.portraits import Subjects, known_directions, portray
from firstlight.tasks.models.blend.ratings import FIXED_RATING_WEIGHTS, fit_rating_weights
from firstlight.tasks.models.blend.settings import BlendSettings
from firstlight.tasks.models.blend.signals import Mix, fixed_weights, signals_of_weights
from firstlight.tasks.models.blend.trials import Lists, Trial

MIN_LISTS = 100
_WANTED_LISTS = 4000
_PULL_PER_LIST = 4
_PULL_PER_ITEM = 200


@dataclass(frozen=True)
class TraitScale:
    """Standardises traits, and holds them to the range that the weights were learned on."""

    lowest: np.ndarray
    highest: np.ndarray
    means: np.ndarray
    spreads: np.ndarray

    @classmethod
    def of(cls, traits: np.ndarray) -> Self:
        is_missing = np.isnan(traits)
        means = np.where(is_missing, 0, traits).sum(axis=0) / (~is_missing).sum(axis=0).clip(1)
        filled = np.where(is_missing, means, traits)
        return cls(filled.min(axis=0), filled.max(axis=0), means, filled.std(axis=0).clip(0.01))

    def standardised(self, traits: np.ndarray) -> np.ndarray:
        scores = (traits.clip(self.lowest, self.highest) - self.means) / self.spreads
        return np.asarray(np.nan_to_num(scores), np.float32)


@dataclass(frozen=True)
class Model:
    known: Known
    lessons: Lessons
    mix: Mix
    trait_scale: TraitScale
    rating_weights: np.ndarray


def fit(
    history: Interactions, known: Known, subjects: Subjects, settings: BlendSettings
) -> tuple[Model, dict[str, Any]]:
    """Return the model, and what it measured on hidden items: nothing, if there were too few.

    Args:
        subjects: All the known items.
    """
    directions = known_directions(known)
    how, folds = choose_folds(history)
    lessons = Lessons.learn(known, history, np.ones(history.n_items, bool))
    # One at a time: each fills the cores, and several at once would fight over their cache.
    trials = [trial for fold in folds if (trial := _trial(known, directions, subjects, fold))]
    if sum(trial.history.n_users for trial in trials) < MIN_LISTS:
        examples = subjects.of_items(np.arange(min(history.n_items, 1000)))
        traits = portray(known, lessons, examples).traits
        weights = fixed_weights(traits.shape[1]) * _is_allowed(traits.shape[1], settings)
        # A handful of items says little about how far a trait varies.
        scale = replace(TraitScale.of(traits), spreads=np.ones(traits.shape[1]))
        return Model(known, lessons, Mix.of(weights), scale, FIXED_RATING_WEIGHTS), {}

    trials = [trial.of_first_users(_WANTED_LISTS // len(trials)) for trial in trials]
    scale = TraitScale.of(np.concatenate([trial.traits for trial in trials]))
    lists = Lists.joined([_with_traits(trial, scale, settings.seed) for trial in trials])
    n_traits = len(scale.means)
    weights = learn_weights(lists, _prior(trials, len(lists.items), n_traits, settings))
    mix = Mix.of(weights)
    findings = {
        "holdout": {"how": how, **_quality(trials, mix, scale)},
        "signal_worth": signal_worth(lists, weights, signals_of_weights(n_traits)),
    }
    return Model(known, lessons, mix, scale, _rating_weights(trials)), findings


def _trial(
    known: Known, directions: list[np.ndarray], subjects: Subjects, fold: Fold
) -> Trial | None:
    users = fold.judged_users()[:_WANTED_LISTS]
    if not len(users):
        return None
    lessons = Lessons.learn(known, fold.history, fold.is_visible)
    portraits = portray(known, lessons, subjects.of_items(fold.hidden))
    matcher = Matcher.of(lessons, directions, portraits)
    return Trial(
        matcher, portraits.traits, fold.history.of_users(users), fold.truth.of_users(users)
    )


def _with_traits(trial: Trial, scale: TraitScale, seed: int) -> Lists:
    lists = trial.lists(seed)
    traits = scale.standardised(trial.traits)[lists.items]
    return replace(lists, signals=np.concatenate([lists.signals, traits], axis=2))


def _is_allowed(n_traits: int, settings: BlendSettings) -> np.ndarray:
    return ~np.isin(signals_of_weights(n_traits), settings.without_signals)


def _prior(trials: list[Trial], n_lists: int, n_traits: int, settings: BlendSettings) -> Prior:
    """Hold traits back by the number of items behind them, which a few hits can make small."""
    likes = np.concatenate([trial.credited_likes()[1] for trial in trials])
    effective_items = likes.sum() ** 2 / (likes**2).sum()
    is_trait = signals_of_weights(n_traits) == "popularity"
    strength = np.where(is_trait, _PULL_PER_ITEM / effective_items, _PULL_PER_LIST / n_lists)
    return Prior(fixed_weights(n_traits), strength, _is_allowed(n_traits, settings))


def _quality(trials: list[Trial], mix: Mix, scale: TraitScale) -> dict[str, float]:
    def gains(work: tuple[Trial, slice]) -> np.ndarray:
        trial, users = work
        scores = trial.scores(users, mix, scale.standardised(trial.traits) @ mix.traits)
        likes = trial.truth.of_users(users).likes().toarray()
        top = np.argsort(-scores, axis=1)[:, :TOP]
        discounts = DISCOUNTS[: top.shape[1]]
        found = np.take_along_axis(likes, top, axis=1) @ discounts
        by_chance = likes.mean(axis=1) * discounts.sum()
        return np.asarray([found, by_chance] / ideal_gains(likes.sum(axis=1).astype(int)))

    work = [(trial, users) for trial in trials for users in trial.user_blocks()]
    ndcg, random_ndcg = np.hstack(in_parallel(gains, work)).mean(axis=1).tolist()
    return {
        "ndcg": ndcg,
        "random_ndcg": random_ndcg,
        "items": sum(trial.truth.n_items for trial in trials),
        "users": len(np.unique(np.concatenate([trial.history.user_keys for trial in trials]))),
    }


def _rating_weights(trials: list[Trial]) -> np.ndarray:
    terms, targets = [], []
    for trial in trials:
        base, truth = trial.matcher.rating_base, trial.truth
        if base and truth.ratings is not None:
            is_rated = ~np.isnan(truth.ratings)
            pairs = (truth.user_rows()[is_rated], truth.item_rows[is_rated])
            terms.append(trial.matcher.rating_terms(trial.history, *pairs))
            targets.append(truth.ratings[is_rated] - base.mean)
    if not terms:
        return FIXED_RATING_WEIGHTS
    return fit_rating_weights(np.concatenate(terms), np.concatenate(targets))
