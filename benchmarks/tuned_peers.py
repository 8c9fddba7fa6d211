"""The peers of the accuracy benchmark, each in several configurations. Firstlight is not needed."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy.linalg import solve
from sklearn.preprocessing import normalize

from benchmarks.peers import Problem, nearest_touched, new_lightfm
from benchmarks.splits import Split, ndcg

# From user rows and item rows to their scores. It holds until its peer yields the next.
Scorer = Callable[[np.ndarray, np.ndarray], np.ndarray]
Configurations = Iterator[tuple[str, Scorer]]
Peer = Callable[[Problem], Configurations]

_HISTORY_HALF_LIVES = (14, np.inf)
_GRAVITIES = (0.5, 1, 2)
# A closed form solves a dense system of this many rows at most.
_LARGEST_SOLVE = 12_000


def judge(peer: Peer, problem: Problem, splits: Sequence[Split]) -> list[dict[str, float]]:
    """Fit once, and return each configuration's NDCG on each split of the problem's inputs."""
    seen = problem.pairs(np.ones(len(problem.log), bool))
    asked = []
    for split in splits:
        users = problem.user_ids.get_indexer(split.judged_users)
        items = np.random.default_rng(0).permutation(problem.item_ids.get_indexer(split.candidates))
        asked.append((users, items, seen[users][:, items].nonzero()))
    figures: list[dict[str, float]] = [{} for _ in splits]
    for name, scorer in peer(problem):
        for split, found, (users, items, seen_places) in zip(splits, figures, asked, strict=True):
            scores = np.array(scorer(users, items), np.float32)
            scores[seen_places] = -np.inf
            found[name] = ndcg(split.truth, problem.best_of(users, items, scores))
    return figures


def trending(problem: Problem) -> Configurations:
    orders = {f"half-life {days}": _trend(problem, days) for days in (0.5, 1, 2, 4, 7, np.inf)}
    for name, order in (orders | _front_pages(problem)).items():
        yield (
            name,
            _product(
                np.ones((len(problem.user_ids), 1), np.float32), order[:, None].astype(np.float32)
            ),
        )


def item_neighbours(problem: Problem) -> Configurations:
    return _by_cosine(problem, problem.likes.T.tocsr())


def content_neighbours(problem: Problem) -> Configurations:
    return _by_cosine(problem, problem.features)


def ials(problem: Problem) -> Configurations:
    from implicit.cpu.als import AlternatingLeastSquares

    for factors in (16, 64):
        model = AlternatingLeastSquares(
            factors, regularization=10, alpha=10, iterations=10, num_threads=1, random_state=0
        )
        model.fit(problem.likes, show_progress=False)
        yield f"{factors} factors", _product(model.user_factors, model.item_factors)


def lightfm_on_a_night(problem: Problem) -> Configurations:
    features = sp.hstack([problem.features, sp.eye(len(problem.item_ids))], "csr", np.float32)
    model = new_lightfm().fit(problem.likes, item_features=features, epochs=15)
    logits = _lightfm_scorer(model, features)

    def odds(users: np.ndarray, items: np.ndarray) -> np.ndarray:
        scores = logits(users, items)
        return np.exp(scores - scores.max(axis=1, keepdims=True))

    yield "15 epochs", odds


def times_popularity(peer: Peer, problem: Problem) -> Configurations:
    """Try a peer as it is, and multiplied by each measure of what is popular now."""
    boosts = _front_pages(problem) | {
        f"half-life {days} to the power {power}": (_trend(problem, days) + 0.3) ** power
        for days in (2, 7)
        for power in (0.5, 1)
    }
    for name, scorer in peer(problem):
        remembered = _remembering(scorer)
        yield name, remembered
        for label, boost in boosts.items():
            yield f"{name}, times {label}", partial(_boosted, remembered, boost)


def content_of_untouched(problem: Problem) -> Configurations:
    for columns, features in problem.feature_sets.items():
        yield f"{columns}, whole profile", _product(problem.likes @ features, features)
        for size in (30, 100, 300):
            yield (
                f"{columns}, {size} nearest",
                _weighted(problem, nearest_touched(problem, features, size)),
            )


def lightfm_of_untouched(problem: Problem, *, thorough: bool) -> Configurations:
    n_items, n_touched = len(problem.item_ids), problem.n_touched
    likes = problem.likes[:, :n_touched]
    for columns, content in problem.feature_sets.items():
        for n_ids in (n_touched, 0) if thorough else (n_touched,):
            features = sp.hstack([content, sp.eye(n_items, n_ids)], "csr", np.float32)
            model = new_lightfm()
            for epochs in range(5, 31 if thorough else 16, 5):
                model.fit_partial(likes, item_features=features[:n_touched], epochs=5)
                name = f"{columns}, {'with' if n_ids else 'no'} ids, {epochs} epochs"
                yield name, _lightfm_scorer(model, features)


def aligned(problem: Problem) -> Configurations:
    """Content similarity through the likes' ridge projection, after MARec (arXiv 2404.13298)."""
    likes = problem.likes[:, : problem.n_touched]
    for columns, features in problem.feature_sets.items():
        touched, untouched = features[: problem.n_touched], features[problem.n_touched :]
        for strength, weights in _ridge(likes, likes @ touched @ untouched.T, (30, 1000)):
            yield f"{columns}, strength {strength}", _weighted(problem, weights)


def kernel_ridge(problem: Problem) -> Configurations:
    """Regress each user's likes on the items' content."""
    for columns, features in problem.feature_sets.items():
        touched, untouched = features[: problem.n_touched], features[problem.n_touched :]
        for strength, weights in _ridge(touched.T, untouched.T, (3, 30)):
            yield f"{columns}, strength {strength}", _weighted(problem, weights)


def night_peers() -> dict[str, Peer]:
    personal = {
        "item-neighbours": item_neighbours,
        "content-neighbours": content_neighbours,
        "ials": ials,
        "lightfm": lightfm_on_a_night,
    }
    return {"trending": trending} | {
        name: partial(times_popularity, peer) for name, peer in personal.items()
    }


def untouched_peers(*, thorough: bool = False) -> dict[str, Peer]:
    return {
        "content-neighbours": content_of_untouched,
        "aligned": aligned,
        "kernel-ridge": kernel_ridge,
        "lightfm": partial(lightfm_of_untouched, thorough=thorough),
    }


def _trend(problem: Problem, half_life_days: float) -> np.ndarray:
    return np.ravel(problem.faded_likes(half_life_days).sum(axis=0))


def _front_pages(problem: Problem) -> dict[str, np.ndarray]:
    """Likes over a power of age, by which a launch starts near the top."""
    ages = np.zeros(len(problem.item_ids))
    np.maximum.at(ages, problem.item_rows, problem.days_ago)
    likes = _trend(problem, np.inf)
    return {f"gravity {power}": (1 + likes) / (1 + ages) ** power for power in _GRAVITIES}


def _by_cosine(problem: Problem, vectors: sp.csr_matrix) -> Configurations:
    vectors = normalize(vectors)

    def scores(history: sp.csr_matrix, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(
            (vectors[items] @ _dense((history[users] @ vectors).T.tocsr())).T
        )

    for days in _HISTORY_HALF_LIVES:
        yield f"history's half-life {days}", partial(scores, problem.faded_likes(days))


def _boosted(scorer: Scorer, boost: np.ndarray, users: np.ndarray, items: np.ndarray) -> np.ndarray:
    scores = scorer(users, items).clip(min=0)
    # The floor lets popularity order the items for which the peer has no score.
    return (scores + scores.mean(axis=1, keepdims=True) / 10 + 1e-12) * boost[items].astype(
        np.float32
    )


def _remembering(scorer: Scorer) -> Scorer:
    answers: dict[tuple[bytes, bytes], np.ndarray] = {}

    def remembered(users: np.ndarray, items: np.ndarray) -> np.ndarray:
        question = (users.tobytes(), items.tobytes())
        if question not in answers:
            answers[question] = scorer(users, items)
        return answers[question]

    return remembered


def _ridge(
    inputs: sp.spmatrix, targets: sp.spmatrix, strengths: Sequence[float]
) -> Iterator[tuple[float, np.ndarray]]:
    """Yield each strength's coefficients, solved on the inputs' shorter side if that is small."""
    if min(inputs.shape) > _LARGEST_SOLVE:
        return
    is_wide = inputs.shape[0] < inputs.shape[1]
    gram = _dense(inputs @ inputs.T if is_wide else inputs.T @ inputs)
    right = _dense(targets) if is_wide else inputs.T @ _dense(targets)
    diagonal = gram.diagonal().copy()
    for strength in strengths:
        np.fill_diagonal(gram, diagonal + strength)
        solved = solve(gram, right, assume_a="pos", check_finite=False)
        yield strength, inputs.T @ solved if is_wide else solved


def _weighted(problem: Problem, weights: sp.csr_matrix | np.ndarray) -> Scorer:
    """Score by each user's likes times these weights, which are touched x untouched items."""
    n_touched = problem.n_touched
    likes = problem.likes[:, :n_touched]
    return lambda users, items: _dense(likes[users] @ weights)[:, items - n_touched]


def _lightfm_scorer(model, features: sp.csr_matrix) -> Scorer:
    biases, factors = model.get_item_representations(features)
    return lambda users, items: model.user_embeddings[users] @ factors[items].T + biases[items]


def _product(of_users: sp.csr_matrix | np.ndarray, of_items: sp.csr_matrix | np.ndarray) -> Scorer:
    return lambda users, items: _dense(of_users[users] @ of_items[items].T)


def _dense(matrix: sp.spmatrix | np.ndarray) -> np.ndarray:
    return matrix.toarray() if sp.issparse(matrix) else matrix
