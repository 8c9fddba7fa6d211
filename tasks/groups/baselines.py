"""The three clusterings that the CGAIM paper compares itself with."""

import numpy as np
from threadpoolctl import threadpool_limits

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.groups.coefficients import similarities
from firstlight.tasks.groups.placement import mean_profiles
from firstlight.tasks.groups.settings import GroupSettings

# Average link and ROCK hold a table of every two items.
MOST_PAIRWISE_ITEMS = 5000


def baseline_groups(profiles: np.ndarray, settings: GroupSettings) -> tuple[np.ndarray, np.ndarray]:
    """Return each item's cluster, -1 for an empty profile, and the clusters' mean profiles."""
    if settings.grouping != "kmeans" and len(profiles) > MOST_PAIRWISE_ITEMS:
        raise InputError(
            f"--grouping {settings.grouping} compares every two known items, so it takes at most "
            f"{MOST_PAIRWISE_ITEMS:,}; there are {len(profiles):,}. Use cgaim or kmeans."
        )
    has_classes = profiles.any(axis=1)
    points = profiles[has_classes]
    n_groups = min(settings.n_groups, len(np.unique(points, axis=0)))
    group_ids = np.full(len(profiles), -1, np.int32)
    group_ids[has_classes] = _cluster(points, n_groups, settings) if n_groups > 1 else 0
    return group_ids, mean_profiles(points, group_ids[has_classes])


def _cluster(points: np.ndarray, n_groups: int, settings: GroupSettings) -> np.ndarray:
    from sklearn.cluster import AgglomerativeClustering, KMeans

    if settings.grouping == "kmeans":
        with threadpool_limits(1, "openmp"):  # Its sums depend on the thread count.
            labels = KMeans(n_groups, n_init=3, random_state=settings.seed).fit_predict(points)
    elif settings.grouping == "average-link":
        distances = 1 - similarities(points, points, settings.coefficient)
        model = AgglomerativeClustering(n_groups, metric="precomputed", linkage="average")
        labels = model.fit_predict(distances)
    else:
        threshold = settings.group_threshold
        labels = rock(similarities(points, points, settings.coefficient), threshold, n_groups)
    return np.asarray(np.unique(labels, return_inverse=True)[1])


def rock(pairwise: np.ndarray, threshold: float, n_groups: int) -> np.ndarray:
    """Cluster by ROCK (Guha, Rastogi and Shim, 1999), and name each cluster by a member.

    Items that reach the threshold are neighbours, and two items have a link for each neighbour
    that they share. The two clusters with the most links, against the number expected for their
    sizes, merge. That ends at `n_groups` clusters, or when no two have a link.
    """
    neighbours = (pairwise >= threshold).astype(np.float32)
    links = (neighbours @ neighbours).astype(np.float64)
    np.fill_diagonal(links, 0)
    labels = np.arange(len(links))
    sizes = np.ones(len(links), np.int64)
    # At a threshold of 1 the expected number of links between clusters would be 0.
    exponent = 1 + 2 * max(1 - threshold, 1e-6) / (1 + threshold)
    expected = np.arange(2 * len(links) + 1) ** exponent

    def goodness(cluster: int) -> np.ndarray:
        size = sizes[cluster]
        return np.asarray(
            links[cluster] / (expected[size + sizes] - expected[size] - expected[sizes])
        )

    # Upper bounds on each cluster's best goodness, made exact only when they come to the top.
    bounds = np.full(len(links), np.inf)
    n_clusters = len(links)
    while n_clusters > n_groups and bounds.max() > 0:
        cluster = int(bounds.argmax())
        offers = goodness(cluster)
        partner = int(offers.argmax())
        if offers[partner] < bounds[cluster]:
            bounds[cluster] = offers[partner]
            continue
        links[cluster] += links[partner]
        links[cluster, cluster] = 0
        links[:, cluster] = links[cluster]
        links[:, partner] = 0
        sizes[cluster] += sizes[partner]
        labels[labels == partner] = cluster
        bounds[cluster], bounds[partner] = np.inf, 0
        n_clusters -= 1
    return labels
