"""Group the known items, and measure the groups against the hypergraph."""

import numpy as np

from firstlight.tasks.features.records import Features
from firstlight.tasks.groups.baselines import baseline_groups
from firstlight.tasks.groups.cgaim import cgaim_groups
from firstlight.tasks.groups.mining.records import Hypergraph
from firstlight.tasks.groups.placement import members_of, similarity_to_own, with_rest_group
from firstlight.tasks.groups.profiles import as_shares, fit_classes, with_associates
from firstlight.tasks.groups.records import Groups
from firstlight.tasks.groups.settings import GroupSettings


def group_known_items(
    features: Features,
    hypergraph: Hypergraph,
    parts: np.ndarray,
    like_counts: np.ndarray,
    settings: GroupSettings,
) -> Groups:
    classes = fit_classes(features, settings)
    own = classes.of_items(features)
    coefficient = settings.coefficient
    if settings.grouping == "cgaim":
        threshold = settings.group_threshold
        item_profiles = with_associates(own, hypergraph.associates(), own)
        grouped = cgaim_groups(item_profiles, parts, coefficient, threshold)
    else:
        threshold = 0
        item_profiles = as_shares(own)
        grouped = baseline_groups(item_profiles, settings)
    group_ids, profiles = with_rest_group(*grouped)
    # A founder can lose its items to a later group with the same similarity.
    held, group_ids = np.unique(group_ids, return_inverse=True)
    profiles = profiles[held]
    fitnesses, connectivities = cohesion(hypergraph, group_ids)
    return Groups(
        classes=classes,
        coefficient=coefficient,
        threshold=threshold,
        profiles=profiles,
        item_profiles=item_profiles,
        group_ids=group_ids.astype(np.int32),
        similarities=similarity_to_own(item_profiles, group_ids, profiles, coefficient),
        connectivities=connectivities,
        fitnesses=fitnesses,
        like_counts=like_counts,
    )


def cohesion(hypergraph: Hypergraph, group_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each group's fitness and each item's connectivity; NaN where there is no edge.

    Fitness is the weight of the edges inside a group over that of the edges touching it.
    Connectivity is the share of the edges inside an item's group that hold the item.
    """
    touches = (hypergraph.pins @ members_of(group_ids)).sign()
    is_inside = (np.diff(touches.indptr) == 1).astype(float)
    weights = hypergraph.weights
    with np.errstate(invalid="ignore"):
        fitnesses = ((weights * is_inside) @ touches) / (weights @ touches)
        connectivities = (is_inside @ hypergraph.pins) / (is_inside @ touches)[group_ids]
    return fitnesses, connectivities
