"""Describe each item as a distribution over a few attribute classes."""

import warnings
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from firstlight.tasks.core.resources import blocks
from firstlight.tasks.features.records import DISCRETE_KINDS, Features
from firstlight.tasks.groups.settings import GroupSettings

MOST_CLASSES = 256
# Two items with one class each and a flag that both have would reach T = 0.5 on the flag alone.
_MOST_SHARE_OF_ITEMS = 0.75
_FEWEST_CLASSES = 4
_TOPIC_SAMPLE = 3000
_TOPIC_INPUTS = 2000
_TOPIC_ROUNDS = 30
_TOPICS_AN_ITEM = 3
_ITEMS_A_BLOCK = 4096


@dataclass(frozen=True)
class Classes:
    """Attribute values, or topics made of them.

    Attributes:
        names: A readable name for each class.
        inputs: Positions among the attribute values, then the vectors' two signs.
        loadings: (n_inputs, n_classes) for topics; None where the inputs are the classes.
    """

    names: list[str]
    inputs: np.ndarray
    loadings: np.ndarray | None

    def of_items(self, features: Features) -> np.ndarray:
        """Return (n_items, n_classes) float64, the weight of each class that an item has."""
        if self.loadings is None:
            return np.asarray(features.owned(self.inputs).toarray(), np.float64)
        weights = np.zeros((features.n_items, len(self.names)))
        for block in blocks(features.n_items, _ITEMS_A_BLOCK):
            weights[block] = _strongest(_inputs(features, block)[:, self.inputs] @ self.loadings)
        return weights

    def profiles(self, features: Features) -> np.ndarray:
        """Return the profiles of items that have no associations: their own classes."""
        return as_shares(self.of_items(features))


def as_shares(weights: np.ndarray) -> np.ndarray:
    """Scale each row to a sum of one. An empty row stays empty."""
    totals = weights.sum(axis=1, keepdims=True)
    return np.asarray(weights / np.where(totals > 0, totals, 1))


def with_associates(own: np.ndarray, associates: sp.csr_array, known: np.ndarray) -> np.ndarray:
    """Return the distribution over the classes of each item and of its known associates."""
    return as_shares(own + associates @ known)


def fit_classes(features: Features, settings: GroupSettings) -> Classes:
    """Take the values of the columns that have few, or else find topics in all columns."""
    known_counts = features.values["known_count"].to_numpy()
    values = features.values_of_kinds(DISCRETE_KINDS)
    columns = features.value_columns[values]
    values = values[np.bincount(columns)[columns] <= settings.class_limit]
    has_others = len(values) < len(known_counts) or features.given_vectors.shape[1] > 0
    telling = values[known_counts[values] <= _MOST_SHARE_OF_ITEMS * features.n_items]
    # A few classes are too coarse for many items, but all that a few items can have.
    if has_others and len(telling) < min(_FEWEST_CLASSES, features.n_items / settings.n_topics):
        return _fit_topics(features, settings)
    values = telling if len(telling) else values
    values = np.sort(values[np.argsort(-known_counts[values], kind="stable")[:MOST_CLASSES]])
    return Classes([_name(features, value) for value in values], values, None)


def _fit_topics(features: Features, settings: GroupSettings) -> Classes:
    from sklearn.decomposition import NMF
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.preprocessing import normalize

    sample = _inputs(features, slice(_TOPIC_SAMPLE))  # rows are in seeded random order
    holders = np.bincount(sample.indices, minlength=sample.shape[1])
    inputs = np.argsort(-holders, kind="stable")[: min(_TOPIC_INPUTS, np.count_nonzero(holders))]
    if not len(inputs):
        return Classes([], inputs, None)
    rarities = np.log1p(sample.shape[0] / holders[inputs])
    weighted = normalize(sample[:, inputs] @ sp.diags_array(rarities))
    model = NMF(
        min(settings.n_topics, *weighted.shape),
        init="nndsvd",
        max_iter=_TOPIC_ROUNDS,
        random_state=settings.seed,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        topics = normalize(model.fit(weighted).components_)
    leading = inputs[np.argsort(-topics, axis=1, kind="stable")[:, :2]]
    topic_names = [
        "/".join(dict.fromkeys(_name(features, each) for each in row)) for row in leading
    ]
    return Classes(topic_names, inputs, (topics * rarities).T)


def _inputs(features: Features, rows: slice) -> sp.csr_array:
    """Lay out all that items have as non-negative columns."""
    vectors = features.given_vectors[rows]
    signed = sp.csr_array(np.hstack([vectors, -vectors]).clip(min=0))
    return sp.hstack([features.counts[rows].sign(), signed], format="csr")


def _name(features: Features, position: int) -> str:
    """Name an input. A word or genre speaks for itself; a bin, flag or code needs its column."""
    if position >= len(features.values):
        dimension = (position - len(features.values)) % features.given_vectors.shape[1]
        return str(list(features.kinds)[features.vector_columns[dimension]])
    (row,) = features.values.slice(position, 1).to_pylist()
    is_word = features.kinds[row["column_name"]] in ("category", "list", "text")
    return str(row["value"] if is_word and not row["value"].isdigit() else row["label"])


def _strongest(weights: np.ndarray) -> np.ndarray:
    """Keep each item's leading topics. With a little of every topic, all items would link."""
    weaker = np.argsort(-weights, axis=1, kind="stable")[:, _TOPICS_AN_ITEM:]
    np.put_along_axis(weights, weaker, 0, axis=1)
    return as_shares(np.square(weights))
