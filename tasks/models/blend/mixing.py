"""Learn the signals' weights from sampled lists.

A listwise softmax gives a sound start. It cares about the whole ranking, though, so a second step
climbs a smooth measure of the top alone. That step keeps the scores' spread, so they remain near
log-probabilities.
"""

from dataclasses import dataclass

import numpy as np
import scipy.optimize

from firstlight.tasks.core.kernels import reordering_kernel
from firstlight.tasks.core.resources import blocks, in_parallel
from firstlight.tasks.models.blend.training_lists import TrainingLists

TOP = 20
DISCOUNTS = 1 / np.log2(np.arange(TOP) + 2)
_NEWTON_STEPS = 6
_CLIMBING_STEPS = 20
_RESTRAINT = 0.03
_RANK_OFFSET = 10
_SHARPNESS = 3
_STRENGTH_METRIC = 3
_BLOCK_USERS = 256


@dataclass(frozen=True)
class Prior:
    """Each weight is pulled towards its `mean`."""

    mean: np.ndarray
    strength: np.ndarray


def signal_worth(lists: TrainingLists, weights: np.ndarray, names: np.ndarray) -> dict[str, float]:
    """Estimate the NDCG lost when each signal gives way to its best guess from the others."""
    covariance = _covariance(lists.signals)
    whole, worth = _sampled_ndcg(lists, weights), {}
    for name in dict.fromkeys(names[weights != 0].tolist()):
        kept = (names != name) & (weights != 0)
        others = covariance[np.ix_(kept, kept)] + 1e-6 * np.eye(kept.sum())
        rest = np.zeros_like(weights)
        rest[kept] = np.linalg.solve(others, covariance[kept] @ weights)
        worth[name] = whole - _sampled_ndcg(lists, rest)
    return worth


def ideal_gains(like_counts: np.ndarray) -> np.ndarray:
    return np.asarray(np.cumsum(DISCOUNTS)[np.minimum(like_counts, TOP) - 1])


def softmax_weights(lists: TrainingLists, prior: Prior, start: np.ndarray) -> np.ndarray:
    """Minimise the cross-entropy of each user's likes, by Newton's method with backtracking."""
    signals, mean, strength, targets = lists.signals, prior.mean, prior.strength, lists.shares()
    stakes = targets.sum(axis=1, keepdims=True)
    offsets = np.log(lists.stands_for.clip(1e-30))

    def measure(weights: np.ndarray) -> list[np.ndarray]:
        def part(users: slice) -> tuple[np.ndarray, ...]:
            flat = signals[users].reshape(-1, len(weights))
            logits = (flat @ weights.astype(np.float32)).reshape(targets[users].shape)
            logits += offsets[users]
            logits -= logits.max(axis=1, keepdims=True)
            chances = np.exp(logits.clip(-40))
            totals = chances.sum(axis=1, keepdims=True)
            chances /= totals
            loss = (stakes[users] * np.log(totals)).sum() - (targets[users] * logits).sum()
            means = (chances[:, None] @ signals[users])[:, 0] * np.sqrt(stakes[users])
            chances *= stakes[users]
            spread = flat * np.sqrt(chances).reshape(-1, 1)
            slope = (chances - targets[users]).ravel() @ flat
            return loss, slope, spread.T @ spread - means.T @ means

        parts = zip(*in_parallel(part, blocks(len(signals), _BLOCK_USERS)), strict=True)
        loss, slope, curve = (np.mean(each, 0, float) * len(each) / len(signals) for each in parts)
        pull = strength * (weights - mean)
        return [loss + pull @ (weights - mean) / 2, slope + pull, curve + np.diag(strength)]

    weights = start
    loss, slope, curve = measure(weights)
    for _ in range(_NEWTON_STEPS):
        step = np.linalg.solve(curve, slope)
        if step @ slope < 1e-3:
            break
        for length in (1, 0.3, 0.1, 0.01):
            tried = measure(weights - length * step)
            if tried[0] < loss:
                weights, (loss, slope, curve) = weights - length * step, tried
                break
    return weights


def climb(lists: TrainingLists, prior: Prior, start: np.ndarray) -> np.ndarray:
    """Raise the smooth gain, while keeping the scores near those of `start`."""
    signals, strength = lists.signals, prior.strength
    covariance = _covariance(signals)
    metric = covariance + _STRENGTH_METRIC * np.diag(strength)
    whitening = np.linalg.inv(np.linalg.cholesky(metric)).T
    stakes = _stakes(lists)

    def gain(weights: np.ndarray) -> np.ndarray:
        def part(users: slice) -> np.ndarray:
            flat = signals[users].reshape(-1, len(weights))
            scores = (flat @ (_SHARPNESS * weights).astype(np.float32)).reshape(stakes[users].shape)
            # Spread over nearly all of float32's range: items at the floor would seem to tie.
            odds = np.exp((scores - scores.max(axis=1, keepdims=True) + 80).clip(-80))
            total, slopes = _smooth_gain(odds, lists.stands_for[users], stakes[users])
            return np.append(_SHARPNESS * (slopes.ravel() @ flat), total)

        return np.asarray(np.sum(in_parallel(part, blocks(len(signals), _BLOCK_USERS)), axis=0))

    first_gain = gain(start)[-1]

    def loss(move: np.ndarray) -> tuple[float, np.ndarray]:
        found = gain(start + whitening @ move) / first_gain
        penalty = _RESTRAINT * (move @ move) / 2
        return penalty - found[-1], _RESTRAINT * move - whitening.T @ found[:-1]

    options = {"maxiter": _CLIMBING_STEPS, "ftol": 1e-4}
    best = scipy.optimize.minimize(loss, 0 * start, jac=True, method="L-BFGS-B", options=options)
    end = start + whitening @ best.x
    spreads = [max(weights @ covariance @ weights, 1e-12) for weights in (start, end)]
    return np.asarray(end * np.sqrt(spreads[0] / spreads[1]))


@reordering_kernel
def _smooth_gain(
    odds: np.ndarray, stands_for: np.ndarray, stakes: np.ndarray
) -> tuple[float, np.ndarray]:
    """Sum 1 / (_RANK_OFFSET + expected rank) over the likes, and return its slope in each score."""
    slopes, rivalry, total = np.zeros_like(odds), np.empty(odds.shape[1], np.float32), 0.0
    for user in range(len(odds)):
        for like in range(len(rivalry)):
            if stakes[user, like] == 0:
                continue
            rank, all_rivalry, own = np.float32(_RANK_OFFSET), np.float32(0), odds[user, like]
            for rival in range(len(rivalry)):
                ahead = odds[user, rival] / (odds[user, rival] + own)
                rank += ahead * stands_for[user, rival]
                rivalry[rival] = ahead * (np.float32(1) - ahead) * stands_for[user, rival]
                all_rivalry += rivalry[rival]
            total += stakes[user, like] / rank
            steepness = np.float32(stakes[user, like] / rank**2)
            for rival in range(len(rivalry)):
                slopes[user, rival] -= steepness * rivalry[rival]
            slopes[user, like] += steepness * all_rivalry
    return total, slopes


def _sampled_ndcg(lists: TrainingLists, weights: np.ndarray) -> float:
    order = np.argsort(-(lists.signals @ weights.astype(np.float32)), axis=1)
    ranks = np.cumsum(np.take_along_axis(lists.stands_for, order, axis=1), axis=1).clip(1)
    stakes = np.take_along_axis(_stakes(lists), order, axis=1)
    return float((stakes * (ranks <= TOP) / np.log2(ranks + 1)).sum() / len(stakes))


def _stakes(lists: TrainingLists) -> np.ndarray:
    """Return what each sampled like would add to its user's NDCG in first place."""
    per_user = lists.like_counts / ideal_gains(lists.like_counts)
    return np.asarray(lists.shares() * per_user[:, None], np.float32)


def _covariance(signals: np.ndarray) -> np.ndarray:
    """Return the signals' covariance within a list, from a sample of the lists."""
    sample = signals[:: len(signals) // 500 + 1]
    flat = (sample - sample.mean(axis=1, keepdims=True)).reshape(-1, signals.shape[2]).astype(float)
    return np.asarray(flat.T @ flat / len(flat))
