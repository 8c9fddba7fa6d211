"""A small shop whose nights can be replayed into one output folder, from CSV files."""

import json
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from firstlight.flows.cli.check import check
from firstlight.flows.results import publish_results
from firstlight.flows.runtime.workspace import locked_workspace
from firstlight.flows.settings import Settings

GENRES = ["horror", "comedy", "western", "opera"]
N_USERS, N_OLD, N_NEW = 80, 64, 16


def make_shop(stars=5):
    """Return a log in order of time, and a catalogue. Each user likes one genre."""
    random = np.random.default_rng(0)
    numbers = np.arange(N_OLD + N_NEW)
    items = pd.DataFrame(
        {
            "item_id": 100 + numbers,
            "genre": [GENRES[each % 4] for each in numbers],
            "brand": [f"Maker {'ABCDE'[each % 5]}" for each in numbers],
            "price": random.integers(5, 90, len(numbers)) + 0.5,
            "in_stock": numbers % 9 > 0,
            "added_at": np.where(numbers < N_OLD, "2023-05-20", "2024-06-25"),
        }
    )
    rows = []
    for user in range(N_USERS):
        is_favourite = numbers[:N_OLD] % 4 == user % 4
        chances = np.where(is_favourite, 8.0, 1.0)
        for item in random.choice(N_OLD, 14, replace=False, p=chances / chances.sum()):
            rating = random.integers(3, 6) if is_favourite[item] else random.integers(1, 3)
            rows.append((1000 + user, 100 + item, rating * stars // 5))
    log = pd.DataFrame(random.permutation(rows), columns=["user_id", "item_id", "rating"])
    times = pd.date_range("2024-01-01", "2024-06-30", periods=len(log)).floor("s")
    return log.assign(timestamp=times.astype(str)), items


@dataclass(frozen=True)
class Nights:
    """Runs into `folder`/out. A night's inputs are frames or text, and default to the good ones."""

    folder: Path
    log: pd.DataFrame
    items: pd.DataFrame
    chosen: dict = field(default_factory=lambda: {"method": "im-ibcf"})

    def settings(self, log=None, items=None, **chosen):
        for name, table in {"log": log, "items": items}.items():
            table = getattr(self, name) if table is None else table
            text = table if isinstance(table, str) else table.to_csv(index=False)
            (self.folder / f"{name}.csv").write_text(text)
        inputs = {"interactions": self.folder / "log.csv", "items": self.folder / "items.csv"}
        return Settings(**{**inputs, "out": self.folder / "out", "top": 4, **self.chosen, **chosen})

    def run(self, *inputs, **chosen):
        with locked_workspace(self.settings(*inputs, **chosen), "run") as workspace:
            publish_results(workspace)
        return self.lists()

    def check(self, *inputs, **chosen):
        return check(self.settings(*inputs, **chosen))

    def copied_to(self, folder):
        shutil.copytree(self.folder / "out", folder / "out", symlinks=True)
        return replace(self, folder=folder)

    @property
    def latest(self):
        return (self.folder / "out/latest").resolve()

    def table(self, name):
        return pd.read_parquet(self.latest / f"{name}.parquet")

    def lists(self):
        return set(self.table("recommendations")[["user_id", "item_id"]].itertuples(index=False))

    def manifest(self):
        return json.loads((self.latest / "manifest.json").read_text())


def overlap(lists, others):
    return len(lists & others) / max(len(lists), len(others))


def with_cell(table, row, column, value):
    changed = table.astype({column: object})
    changed.loc[row, column] = value
    return changed
