"""Describe items by their attributes alone: their directions, links and traits."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.features.records import Features
from firstlight.tasks.features.vectors import unit_rows
from firstlight.tasks.models.blend.algebra import scaled
from firstlight.tasks.models.blend.channels import DAMPING
from firstlight.tasks.models.blend.known import Known
from firstlight.tasks.models.blend.lessons import POPULARITY_FLOOR, Lessons, typical_length
from firstlight.tasks.models.blend.nearest import nearest_rows
from firstlight.tasks.similarity.records import Neighbours

NEAR_ITEMS = 100
NEAREST_ITEMS = 20
CO_LIKED_LINKS = 60
RULE_LINKS = 10
_SHARPNESS = 4
_TYPICAL_ITEMS = 64
_TRAIT_BLOCKS = 10
_TRAIT_NUMBERS = 20


@dataclass(frozen=True)
class Subjects:
    """Items to describe.

    Attributes:
        known_rows: (n_items,) so that a known item is not its own neighbour; otherwise -1.
        group_ids: (n_items,) from attributes alone.
    """

    features: Features
    known_rows: np.ndarray
    group_ids: np.ndarray
    interrelated: Neighbours

    def of_items(self, rows: np.ndarray) -> "Subjects":
        features, interrelated = self.features.of_items(rows), self.interrelated.of_items(rows)
        return Subjects(features, self.known_rows[rows], self.group_ids[rows], interrelated)


@dataclass(frozen=True)
class Portraits:
    """Described items, one row each.

    Attributes:
        terms: (n_items, n_terms).
        directions: For each space, (n_items, its width).
        links: By name, (n_items, n_known); a row sums to about one.
        traits: (n_items, n_traits), NaN where missing. The first is log relative popularity.
        rating_offsets: (n_items,) predicted distance from the mean rating.
    """

    terms: sp.csr_array
    directions: list[np.ndarray]
    links: dict[str, sp.csr_array]
    traits: np.ndarray
    rating_offsets: np.ndarray


def known_directions(known: Known) -> list[np.ndarray]:
    """Return, for each space, what a known item adds to its users' directions."""
    plain = _plain_directions(known, known.terms, known.group_ids)
    spaces = [known.tastes - known.tastes.mean(axis=0), known.mainstream, *plain]
    return [space / typical_length(space) for space in spaces]


def portray(known: Known, lessons: Lessons, subjects: Subjects) -> Portraits:
    """Describe each item. No item's portrait depends on which others are described."""
    terms = known.layout.terms(subjects.features)
    tastes = lessons.taste.deviations(terms)
    directions = [
        unit_rows(tastes),
        lessons.mainstream.deviations(terms) / lessons.mainstream_spread,
        *_plain_directions(known, terms, subjects.group_ids),
    ]
    has_terms = np.diff(terms.indptr) > 0
    near = _near_items(known, lessons, terms, subjects.known_rows)
    links = _links(known, lessons, near, subjects)
    appeal = lessons.appeal.deviations(terms) + lessons.appeal.mean
    traits = [
        np.log(appeal[:, 0].clip(0) + 2 * POPULARITY_FLOOR),
        *appeal[:, 1:-1].T,
        np.linalg.norm(tastes, axis=1),
        near.similarities[:, 0],
        np.log(near.similarities.mean(axis=1) + 0.01),
        *(
            np.log(shares_of_rows(links[name]) @ lessons.popularities + POPULARITY_FLOOR)
            for name in ("near", "nearest")
        ),
        *_column_traits(known, lessons, terms, subjects.features),
    ]
    return Portraits(
        terms=terms,
        directions=[space * has_terms[:, None] for space in directions],
        links=links,
        traits=np.stack(traits, axis=1).astype(np.float32),
        rating_offsets=appeal[:, -1],
    )


def shares_of_rows(matrix: sp.csr_array) -> sp.csr_array:
    return scaled(matrix, 1 / matrix.sum(axis=1).clip(1e-20))


def _plain_directions(known: Known, terms: sp.csr_array, group_ids: np.ndarray) -> list[np.ndarray]:
    """Return the spaces that need no prediction: common values, and groups."""
    values = terms[:, known.common_values].toarray()
    values -= known.terms[:, known.common_values].mean(axis=0)
    members = (group_ids[:, None] == known.largest_groups).astype(np.float32)
    members -= (known.group_ids[:, None] == known.largest_groups).mean(axis=0)
    return [values, members]


def _near_items(
    known: Known, lessons: Lessons, terms: sp.csr_array, own_rows: np.ndarray
) -> Neighbours:
    # Evened out, since a true twin matches on every column, not only on the most telling.
    weights = np.sqrt(known.taste_weights)
    weights /= max(weights.sum(), 1e-12)
    rows = known.weighted(known.terms, weights)
    lengths = np.sqrt((rows * rows).sum(axis=1))
    rows = scaled(rows, lessons.is_visible / lengths.clip(1e-6))
    return nearest_rows(known.weighted(terms, weights), rows, known.depth * NEAR_ITEMS, own_rows)


def _links(
    known: Known, lessons: Lessons, near: Neighbours, subjects: Subjects
) -> dict[str, sp.csr_array]:
    n_known = len(lessons.is_visible)
    wide = shares_of_rows(near.matrix(n_known).power(2))
    # These are not made to sum to one, so that a near twin counts for more than a loose match.
    typical = _near_items(known, lessons, known.terms[:_TYPICAL_ITEMS], np.arange(n_known))
    typical_sum = (typical.nearest(NEAREST_ITEMS).similarities ** _SHARPNESS).sum(axis=1).mean()
    narrow = near.nearest(NEAREST_ITEMS).matrix(n_known).power(_SHARPNESS) * np.float32(
        1 / max(typical_sum, 1e-9)
    )

    def onward(links: sp.csr_array, steps: sp.csr_array, size: int) -> sp.csr_array:
        arrivals = scaled(steps.T.tocsr(), lessons.is_visible)
        return nearest_rows(links, arrivals, known.depth * size, subjects.known_rows).matrix(
            n_known
        )

    interrelated = subjects.interrelated.matrix(n_known)
    return {
        "near": wide,
        "nearest": narrow,
        "co-liked": shares_of_rows(onward(wide, known.co_liked, CO_LIKED_LINKS)),
        "interrelated": shares_of_rows(
            scaled(interrelated, np.ones(len(near.rows)), lessons.is_visible)
        ),
        "rules": onward(shares_of_rows(narrow), shares_of_rows(known.rules), RULE_LINKS),
    }


def _column_traits(
    known: Known, lessons: Lessons, terms: sp.csr_array, features: Features
) -> list[np.ndarray]:
    """For the main columns: how popular and how common the item's values are, and its numbers."""
    owners = (known.terms[np.flatnonzero(lessons.is_visible)] > 0).astype(np.float32)
    popularities = lessons.popularities[lessons.is_visible]
    counts, per_thousand = owners.sum(axis=0), 1000 / len(popularities)
    root_lifts, log_lifts = (
        (shape - shape.mean()) @ owners / (counts + DAMPING)
        for shape in (np.sqrt(popularities), np.log(popularities + POPULARITY_FLOOR))
    )
    commonness, demand = np.log1p(counts * per_thousand), popularities @ owners * per_thousand
    shares = known.column_shares()
    block_shares = [sum(shares[name] for name in names) for names in known.layout.columns]
    plain_shares = np.array(block_shares[: len(known.layout.kinds)])
    traits, unseen = [], known.layout.unseen_counts(features)
    for block in np.argsort(-plain_shares, kind="stable")[:_TRAIT_BLOCKS]:
        if known.layout.kinds[block] != "vector":
            inside = known.layout.term_blocks == block
            weighted = terms[:, inside]
            owned = weighted.sign()
            sizes = (owned.sum(axis=1) + unseen[:, block]).clip(1)
            traits += [
                weighted @ root_lifts[inside],
                owned @ log_lifts[inside] / sizes,
                owned @ commonness[inside] / sizes,
                np.log1p(owned @ demand[inside]),
            ]

    names = list(features.kinds)
    number_shares = np.array([shares[names[column]] for column in features.number_columns])
    for place in np.argsort(-number_shares, kind="stable")[:_TRAIT_NUMBERS]:
        is_length = features.kinds[names[features.number_columns[place]]] in ("list", "text")
        numbers = features.numbers[:, place]
        # The second shape singles out the very top: the latest year, or the dearest few.
        traits += [np.log1p(numbers)] if is_length else [numbers, np.log(1.01 - numbers)]
    return traits
