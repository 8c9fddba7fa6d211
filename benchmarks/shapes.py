"""Synthetic splits of many shapes, for timing only. Their accuracy means little."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.splits import write_split

N_TOPICS = 150


@dataclass(frozen=True)
class Shape:
    users: int
    items: int
    draws: int
    words: int = 6
    vector_width: int = 0
    has_glutton: bool = False
    has_blockbuster: bool = False


SHAPES = {
    "small": Shape(6_000, 4_000, 1_000_000),
    "tenth": Shape(16_000, 60_000, 2_000_000),
    "large": Shape(160_000, 60_000, 20_000_000),
    "many-users": Shape(500_000, 500, 3_000_000),
    "many-items": Shape(2_000, 150_000, 1_500_000),
    "long-text": Shape(10_000, 20_000, 500_000, words=400),
    "wide-vectors": Shape(10_000, 20_000, 500_000, vector_width=1536),
    "one-glutton": Shape(10_000, 20_000, 500_000, has_glutton=True),
    "one-blockbuster": Shape(100_000, 5_000, 1_000_000, has_blockbuster=True),
    "huge": Shape(1_000_000, 60_000, 148_000_000),
}


def write_shape(shape: Shape, folder: Path) -> Path:
    generator = np.random.default_rng(0)
    topics = np.arange(shape.items) % N_TOPICS
    return write_split(_log(shape, generator), _catalogue(shape, topics, generator), folder)


def _catalogue(shape: Shape, topics: np.ndarray, generator: np.random.Generator) -> pd.DataFrame:
    def values(prefix: str, vocabulary: int, count: int) -> np.ndarray:
        """Draw long-tailed values, half of them from a stretch that the item's topic owns."""
        size = (len(topics), count)
        ranks = (vocabulary ** generator.random(size)).astype(int)
        starts = (topics * vocabulary // N_TOPICS)[:, None] * (generator.random(size) < 0.5)
        return np.char.add(prefix, ((starts + ranks) % vocabulary).astype(str))

    items = pd.DataFrame(
        {
            "item_id": np.arange(len(topics)),
            "description": [" ".join(row) for row in values("w", 30_000, shape.words)],
            "genres": [sorted(set(row)) for row in values("g", 20, 2).tolist()],
            "tags": [sorted(set(row)) for row in values("t", 5_000, 6).tolist()],
            "brand": values("b", 2_000, 1)[:, 0],
            "price": np.exp(generator.normal(topics % 5, 0.5)).round(2),
        }
    )
    if shape.vector_width:
        centres = generator.standard_normal((N_TOPICS, shape.vector_width), np.float32)
        noise = generator.standard_normal((len(topics), shape.vector_width), np.float32)
        items["embedding"] = list(centres[topics] + 2 * noise)
    return items


def _log(shape: Shape, generator: np.random.Generator) -> pd.DataFrame:
    activity = generator.lognormal(0, 1, shape.users)
    counts = generator.multinomial(shape.draws, activity / activity.sum())
    users = np.repeat(np.arange(shape.users, dtype=np.int32), counts)
    favourites = generator.integers(N_TOPICS, size=(shape.users, 3), dtype=np.int32)
    topics = favourites[users, generator.integers(3, size=len(users), dtype=np.int8)]
    strays = generator.random(len(users), np.float32) < 0.4
    topics[strays] = generator.integers(N_TOPICS, size=strays.sum())
    places = generator.random(len(users), np.float32) ** 3 * (shape.items // N_TOPICS)
    pairs = [users.astype(np.int64) * shape.items + places.astype(np.int32) * N_TOPICS + topics]
    if shape.has_glutton:
        pairs.append(np.arange(shape.items))
    if shape.has_blockbuster:
        pairs.append((np.arange(shape.users)[:, None] * shape.items + np.arange(3)).ravel())
    users, items = np.divmod(pd.unique(np.concatenate(pairs)), shape.items)
    ratings = generator.choice(
        np.arange(1, 6, dtype=np.int8), len(users), p=[0.05, 0.1, 0.25, 0.3, 0.3]
    )
    times = generator.integers(1_600_000_000, 1_700_000_000, len(users))
    return pd.DataFrame({"user_id": users, "item_id": items, "rating": ratings, "timestamp": times})
