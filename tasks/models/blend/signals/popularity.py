"""`popularity`: how many people will like the item, as guessed from its attributes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from firstlight.tasks.models.blend.algebra import row_shares
from firstlight.tasks.models.blend.candidates import CandidateInputs
from firstlight.tasks.models.blend.history_weights import DAMPING
from firstlight.tasks.models.blend.regressors import POPULARITY_FLOOR
from firstlight.tasks.models.blend.signals.base import Evidence, ItemFeature, Signal, SignalInputs

PREDICTED_POPULARITY = "predicted popularity"
_MAIN_BLOCKS = 10
_MAIN_NUMBERS = 20


@dataclass(frozen=True)
class Popularity(Signal):
    """How popular and how common each attribute value is. The arrays are (n_terms,).

    Attributes:
        root_lifts, log_lifts: How far the value's items lie above the mean, in two shapes.
        commonness, demand: Its items and their likes, per thousand items.
        blocks, numbers: The positions of the blocks and the numbers that explain most.
    """

    name = "popularity"

    root_lifts: np.ndarray
    log_lifts: np.ndarray
    commonness: np.ndarray
    demand: np.ndarray
    blocks: list[int]
    numbers: list[int]

    @classmethod
    def fit(cls, inputs: SignalInputs) -> Self:
        snapshot, features = inputs.snapshot, inputs.features
        layout, shares = snapshot.factors.layout, snapshot.factors.column_shares()
        owners = (snapshot.terms[np.flatnonzero(snapshot.is_touched)] > 0).astype(np.float32)
        popularities = snapshot.popularities[snapshot.is_touched]
        counts, per_thousand = owners.sum(axis=0), 1000 / len(popularities)
        root_lifts, log_lifts = (
            (shape - shape.mean()) @ owners / (counts + DAMPING)
            for shape in (np.sqrt(popularities), np.log(popularities + POPULARITY_FLOOR))
        )
        plain = layout.columns[: len(layout.kinds)]
        block_shares = np.array([sum(shares[name] for name in names) for names in plain])
        blocks = np.argsort(-block_shares, kind="stable")[:_MAIN_BLOCKS].tolist()
        names = list(features.kinds)
        number_shares = np.array([shares[names[column]] for column in features.number_columns])
        numbers = np.argsort(-number_shares, kind="stable")[:_MAIN_NUMBERS].tolist()
        ignored = snapshot.factors.ignored
        return cls(
            root_lifts=root_lifts,
            log_lifts=log_lifts,
            commonness=np.log1p(counts * per_thousand),
            demand=popularities @ owners * per_thousand,
            blocks=[
                block
                for block in blocks
                if layout.kinds[block] != "vector" and plain[block][0] not in ignored
            ],
            numbers=[at for at in numbers if names[features.number_columns[at]] not in ignored],
        )

    def represent(self, candidates: CandidateInputs) -> Iterator[Evidence]:
        appeals, similarities = candidates.appeals, candidates.neighbours.similarities
        predicted = np.log(appeals["likes"].clip(0) + 2 * POPULARITY_FLOOR)
        yield ItemFeature(PREDICTED_POPULARITY, predicted, prior=0.15)
        for name in ("root of likes", "log of likes", "recent likes"):
            yield ItemFeature(f"predicted {name}", appeals[name])
        yield ItemFeature("distinctness", np.linalg.norm(candidates.predicted_tastes, axis=1))
        yield ItemFeature("nearest similarity", similarities[:, 0])
        yield ItemFeature("mean similarity", np.log(similarities.mean(axis=1) + 0.01))
        for name, links in {"near": candidates.near, "nearest": candidates.nearest}.items():
            mean = row_shares(links) @ candidates.snapshot.popularities
            yield ItemFeature(f"popularity of {name} items", np.log(mean + POPULARITY_FLOOR))
        yield from self._of_values(candidates)
        yield from self._of_numbers(candidates)

    def _of_values(self, candidates: CandidateInputs) -> Iterator[Evidence]:
        layout = candidates.snapshot.factors.layout
        unseen = layout.unseen_counts(candidates.features)
        for block in self.blocks:
            column, inside = layout.columns[block][0], layout.term_blocks == block
            weighted = candidates.terms[:, inside]
            owned = weighted.sign()
            sizes = (owned.sum(axis=1) + unseen[:, block]).clip(1)
            yield ItemFeature(f"{column}: lift", weighted @ self.root_lifts[inside])
            yield ItemFeature(f"{column}: mean lift", owned @ self.log_lifts[inside] / sizes)
            yield ItemFeature(f"{column}: commonness", owned @ self.commonness[inside] / sizes)
            yield ItemFeature(f"{column}: demand", np.log1p(owned @ self.demand[inside]))

    def _of_numbers(self, candidates: CandidateInputs) -> Iterator[Evidence]:
        features = candidates.features
        names = list(features.kinds)
        for place in self.numbers:
            column, numbers = names[features.number_columns[place]], features.numbers[:, place]
            if features.kinds[column] in ("list", "text"):
                yield ItemFeature(f"{column}: length", np.log1p(numbers))
            else:
                yield ItemFeature(f"{column}: quantile", numbers)
                # This singles out the very top: the latest year, or the dearest few.
                yield ItemFeature(f"{column}: top", np.log(1.01 - numbers))
