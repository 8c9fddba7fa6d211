"""The stage that fits `blend`."""

from pathlib import Path

import numpy as np

from firstlight.tasks.cache.stage import stage
from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.core.summary import write_summary
from firstlight.tasks.features.records import Features
from firstlight.tasks.groups.mining.records import pair_confidences
from firstlight.tasks.groups.records import Groups
from firstlight.tasks.models.blend.known import Known
from firstlight.tasks.models.blend.model import fit
from firstlight.tasks.models.blend.portraits import Subjects
from firstlight.tasks.models.blend.settings import BlendSettings
from firstlight.tasks.similarity.records import Neighbours

_FIXED_WEIGHTS = "There is too little data to learn from hidden items, so blend uses fixed weights."


@stage
def fit_blend(
    out: Path,
    history: Path,
    known_features: Path,
    rules: Path,
    groups: Path,
    known_neighbours: Path,
    settings: BlendSettings,
) -> None:
    """Learn how far to trust each column and signal, by hiding known items as if they were new."""
    log, features = store.load(Interactions, history), store.load(Features, known_features)
    grouped = store.load(Groups, groups)
    known = Known.study(log, features, grouped.group_ids, pair_confidences(rules, log.n_items))
    subjects = Subjects(
        features=features,
        known_rows=np.arange(log.n_items),
        group_ids=grouped.nearest(features)[0],
        interrelated=store.load(Neighbours, known_neighbours),
    )
    model, findings = fit(log, known, subjects, settings)
    store.save(model, out)
    notes = [] if findings else [_FIXED_WEIGHTS]
    write_summary(out, {}, notes, column_worth=known.column_shares(), **findings)
