"""The `random` baseline: a seeded hash of the user's and the item's ids."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import xxhash

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.core.kernels import kernel
from firstlight.tasks.models.base import Findings, Model, Predictor, Reasons, Scorer
from firstlight.tasks.models.inputs import Candidates, KnownItems, Today
from firstlight.tasks.models.settings import MethodSettings


@dataclass(frozen=True)
class RandomScorer(Scorer):
    """Holds (n_candidates,) uint64 hashes, so that no score depends on the other candidates."""

    item_keys: np.ndarray

    @classmethod
    def of(cls, item_ids: list[str], seed: int) -> Self:
        keys = [xxhash.xxh3_64_intdigest(item_id.encode(), seed) for item_id in item_ids]
        return cls(np.array(keys, np.uint64))

    def scores(self, history: Interactions) -> np.ndarray:
        return _uniform(history.user_keys, self.item_keys)

    def ratings(
        self, history: Interactions, users: np.ndarray, candidates: np.ndarray
    ) -> np.ndarray:
        return np.full(len(users), np.nan, np.float32)

    def reasons(self, history: Interactions, users: np.ndarray, candidates: np.ndarray) -> Reasons:
        zeros = np.zeros(len(users), np.int32)
        sentences = pa.DictionaryArray.from_arrays(zeros, ["Picked at random"])
        return Reasons(zeros - 1, sentences, is_fallback=np.ones(len(users), bool))


@dataclass(frozen=True)
class RandomPredictor(Predictor):
    seed: int

    def scorer(self, candidates: Candidates) -> RandomScorer:
        return RandomScorer.of(candidates.items["item_id"].to_pylist(), self.seed)


@dataclass(frozen=True)
class RandomModel(Model):
    seed: int

    def predictor(self, today: Today) -> RandomPredictor:
        return RandomPredictor(today, self.seed)


def fit(
    history: Interactions, known: KnownItems, settings: MethodSettings
) -> tuple[RandomModel, Findings]:
    return RandomModel(settings.seed), {}


@kernel
def _uniform(user_keys: np.ndarray, item_keys: np.ndarray) -> np.ndarray:
    """Mix each pair of keys into [0, 1), with SplitMix64's finaliser."""
    scores = np.empty((len(user_keys), len(item_keys)), np.float32)
    for user in range(len(user_keys)):
        for item in range(len(item_keys)):
            bits = user_keys[user] + item_keys[item]
            bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            scores[user, item] = np.int32(bits >> np.uint64(40)) * np.float32(2**-24)
    return scores
