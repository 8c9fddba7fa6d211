"""The measures. Each returns one value for each user, NaN for a user that it does not judge.

The mean of those values is the measure, so that one kind of interval and t-test serves them all.

`truth` holds the hidden interactions, as users x candidates. `lists` is (n_users, width)
candidates, best first and padded with -1. `predicted` has one number for each entry of the truth,
NaN where there is none.
"""

import numpy as np

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.evaluation.statistics import ratio_terms

HALF_LIFE = 5


def ndcg(lists: np.ndarray, truth: Interactions) -> np.ndarray:
    """Likes in the list, discounted by log2(rank + 1), against the best list of that width."""
    discounts = 1 / np.log2(np.arange(lists.shape[1]) + 2)
    best = np.concatenate([[0], np.cumsum(discounts)])[np.minimum(_likes(truth), len(discounts))]
    return _share(_hits(lists, truth) @ discounts, best)


def precision(lists: np.ndarray, truth: Interactions) -> np.ndarray:
    """Likes for each place in the list, among users who have any. An empty place is a miss."""
    return _share(_hits(lists, truth).sum(axis=1), lists.shape[1] * (_likes(truth) > 0))


def precision_of_listed(lists: np.ndarray, truth: Interactions) -> np.ndarray:
    """Likes for each item listed, as the interrelationship paper's Equation 16 has it."""
    return _share(_hits(lists, truth).sum(axis=1), (lists >= 0).sum(axis=1))


def recall(lists: np.ndarray, truth: Interactions) -> np.ndarray:
    """The share of a user's likes that are listed."""
    return _share(_hits(lists, truth).sum(axis=1), _likes(truth))


def rank_score(lists: np.ndarray, truth: Interactions) -> np.ndarray:
    """Utility out of 100, halving with every four ranks (the CGAIM paper's Equations 3 and 4).

    An item is worth its rating above the middle of the scale; without ratings, a like is worth 1.
    """
    gains = truth.is_like.astype(np.float64)
    if truth.ratings is not None and truth.scale is not None:
        gains = np.fmax(truth.ratings - (truth.scale.lowest + truth.scale.highest) / 2, 0.0)
    decay = 0.5 ** (np.arange(lists.shape[1]) / (HALF_LIFE - 1))
    best = lists_among_rated(gains, truth, lists.shape[1])
    return ratio_terms(
        100 * _listed(gains, lists, truth) @ decay, _listed(gains, best, truth) @ decay
    )


def mp(lists: np.ndarray, truth: Interactions) -> np.ndarray:
    """Mean personality: one less the overlap of two distinct users' lists (Equation 18)."""
    n_users, width = lists.shape
    if n_users < 2 or not width:
        return np.full(n_users, np.nan)
    other_lists = np.append(_list_counts(lists, truth) - 1, 0)
    own = 1 - other_lists[lists].sum(axis=1) / (width * (n_users - 1))
    # A user is in pairs on both sides, which doubles their pull on the mean (Hoeffding).
    return np.asarray(2 * own - own.mean())


def mn(lists: np.ndarray, truth: Interactions) -> np.ndarray:
    """Mean novelty: the sum over a list of -log2(share of users who rated it) (Equation 19)."""
    raters = np.bincount(truth.item_rows, minlength=truth.n_items).clip(1)
    return np.asarray(np.append(np.log2(truth.n_users / raters), 0)[lists].sum(axis=1))


def coverage(lists: np.ndarray, truth: Interactions) -> np.ndarray:
    """Whether any list holds it, for each candidate and not each user."""
    return (_list_counts(lists, truth) > 0).astype(np.float64)


def mae(predicted: np.ndarray, truth: Interactions) -> np.ndarray:
    """The mean absolute error over all ratings that have a prediction."""
    return ratio_terms(*_errors(predicted, truth))


def user_mae(predicted: np.ndarray, truth: Interactions) -> np.ndarray:
    """Each user's own mean absolute error (the CGAIM paper's Equation 5)."""
    return _share(*_errors(predicted, truth))


def predicted_share(predicted: np.ndarray, truth: Interactions) -> np.ndarray:
    """The share of the ratings that have a prediction."""
    return ratio_terms(_errors(predicted, truth)[1], _errors(np.zeros_like(predicted), truth)[1])


def mean_ratings(history: Interactions) -> np.ndarray:
    """Return each user's mean rating, the prediction to beat."""
    ratings = _ratings(history)
    return _share(_by_user(np.nan_to_num(ratings), history), _by_user(~np.isnan(ratings), history))


def lists_among_rated(
    predicted: np.ndarray, truth: Interactions, size: int | None = None
) -> np.ndarray:
    """List only each user's own hidden items, best prediction first and ties in row order."""
    users = truth.user_rows()
    order = np.lexsort((-predicted, users))
    ranks = np.arange(len(users)) - truth.indptr[users]
    width = int(ranks.max(initial=0)) + 1 if size is None else size
    kept = (ranks < width) & np.isfinite(predicted[order])
    lists = np.full((truth.n_users, width), -1, np.int32)
    lists[users[kept], ranks[kept]] = truth.item_rows[order[kept]]
    return lists


def _listed(values: np.ndarray, lists: np.ndarray, truth: Interactions) -> np.ndarray:
    """Look up the truth's value for each place in the lists; 0 where it has no such entry."""
    found = np.zeros(lists.shape)
    users, places = np.nonzero(lists >= 0)
    if len(users):
        found[users, places] = truth.matrix(values)[users, lists[users, places]]
    return found


def _hits(lists: np.ndarray, truth: Interactions) -> np.ndarray:
    return _listed(truth.is_like, lists, truth)


def _likes(truth: Interactions) -> np.ndarray:
    return _by_user(truth.is_like, truth).astype(np.int64)


def _list_counts(lists: np.ndarray, truth: Interactions) -> np.ndarray:
    return np.bincount(lists[lists >= 0], minlength=truth.n_items)


def _ratings(interactions: Interactions) -> np.ndarray:
    ratings = interactions.ratings
    return np.full(len(interactions.is_like), np.nan) if ratings is None else ratings


def _errors(predicted: np.ndarray, truth: Interactions) -> tuple[np.ndarray, np.ndarray]:
    """Return each user's sum of absolute errors, and how many it holds."""
    errors = np.abs(predicted - _ratings(truth))
    return _by_user(np.nan_to_num(errors), truth), _by_user(~np.isnan(errors), truth)


def _by_user(values: np.ndarray, interactions: Interactions) -> np.ndarray:
    return np.bincount(interactions.user_rows(), values, minlength=interactions.n_users)


def _share(parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    return np.asarray(parts / np.where(wholes > 0, wholes, np.nan))
