"""The `random` baseline: a seeded hash of the user's and the item's ids."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import xxhash

from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Catalogue, Interactions
from firstlight.tasks.core.kernels import kernel
from firstlight.tasks.core.settings import Seeded
from firstlight.tasks.models.base import Reasons
from firstlight.tasks.models.sources import Sources


@dataclass(frozen=True)
class RandomScorer:
    """Holds (n_candidates,) uint64 hashes, so that no score depends on the other candidates."""

    item_keys: np.ndarray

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


def build_scorer(sources: Sources, settings: Seeded) -> RandomScorer:
    items = store.load(Catalogue, sources.catalogue).items
    ids = items["item_id"].take(np.load(sources.candidates)).to_pylist()
    keys = [xxhash.xxh3_64_intdigest(item_id.encode(), settings.seed) for item_id in ids]
    return RandomScorer(np.array(keys, np.uint64))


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
