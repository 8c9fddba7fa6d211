"""The stages of the second paper's experiments, and their order."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from firstlight.tasks.cache.stage import spread, stage
from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Catalogue
from firstlight.tasks.core.summary import read_summary
from firstlight.tasks.evaluation.papers.second_measures import (
    GroupingInputs,
    measure_users,
    over_users,
    predict_hidden,
    vary_group_settings,
)
from firstlight.tasks.evaluation.papers.second_settings import (
    TRAINING_SIZES,
    GroupingTrialSettings,
    SecondPaperSettings,
)
from firstlight.tasks.evaluation.truth import read_truth
from firstlight.tasks.features.records import Features
from firstlight.tasks.features.stages import encode_items, fit_features
from firstlight.tasks.groups.mining.stages import mine_rules
from firstlight.tasks.groups.partition.stages import partition_items
from firstlight.tasks.groups.settings import GroupSettings
from firstlight.tasks.ingest.stages import hold_out, separate_items


@dataclass(frozen=True)
class Mined:
    """The folders of the stages that every grouping of one split shares."""

    split: Path
    fitted_features: Path
    rules: Path
    parts: Path


def run_second_paper(log: Path, items: Path, settings: SecondPaperSettings) -> Path:
    """Run the experiments, and return the folder that holds their `metrics.parquet`."""
    whole = _mine(log, items, settings)
    n_known = read_summary(whole.split)["counts"]["known_items"]
    trial = partial(_trial, log, items, settings, n_known)
    trials = {
        str(size): spread(partial(trial, size), range(settings.grouping_repeats))
        for size in TRAINING_SIZES
        if size < n_known
    }
    return compare_groupings(measure_group_settings(whole, settings), trials)


def _mine(log: Path, items: Path, settings: SecondPaperSettings) -> Mined:
    split = separate_items(log, items, settings)
    rules = mine_rules(split / "history", settings)
    return Mined(split, fit_features(split / "known"), rules, partition_items(rules, settings))


def _trial(
    log: Path, items: Path, settings: SecondPaperSettings, n_known: int, size: int, repeat: int
) -> Path:
    """Keep `size` random items for training, and hide all others."""
    hiding = settings.model_copy(update={"hide_by": "random", "hidden_share": 1 - size / n_known})
    held = hold_out(log, items, hiding, repeat)
    mined = _mine(held / "log", held / "items", settings)
    features = encode_items(mined.fitted_features / "encoder", mined.split / "attributes")
    return measure_groupings(mined, features, held / "truth.parquet", settings)


@stage
def measure_group_settings(out: Path, mined: Mined, settings: GroupSettings) -> None:
    """Group the whole catalogue at each threshold, and with each coefficient."""
    known = GroupingInputs.load(mined.split, mined.fitted_features, mined.rules, mined.parts)
    vary_group_settings(known, settings).to_parquet(out / "metrics.parquet")


@stage
def measure_groupings(
    out: Path, mined: Mined, features: Path, truth: Path, settings: GroupingTrialSettings
) -> None:
    """Predict one split's hidden ratings from each grouping, and measure each user."""
    known = GroupingInputs.load(mined.split, mined.fitted_features, mined.rules, mined.parts)
    catalogue = store.load(Catalogue, mined.split / "catalogue")
    hidden = read_truth(truth, mined.split, np.flatnonzero(catalogue.is_new))
    predictions = predict_hidden(known, store.load(Features, features), catalogue, hidden, settings)
    users = measure_users(predictions, known.history, hidden, settings.seed)
    users.to_parquet(out / "users.parquet")


@stage
def compare_groupings(out: Path, group_settings: Path, trials: dict[str, list[Path]]) -> None:
    """Pool the repeats of each training size, and test CGAIM against each other method."""
    tables = [pd.read_parquet(group_settings / "metrics.parquet")]
    for size, repeats in trials.items():
        users = [pd.read_parquet(each / "users.parquet") for each in repeats]
        tables.append(over_users(users).assign(training_items=int(size)))
    pd.concat(tables, ignore_index=True).to_parquet(out / "metrics.parquet")
