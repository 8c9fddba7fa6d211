"""The stages that fit the chosen method, and ready it for ranking."""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from firstlight.tasks.cache.stage import stage
from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Catalogue, Interactions
from firstlight.tasks.core.summary import write_summary
from firstlight.tasks.features.records import Features
from firstlight.tasks.features.text.meaning import text_notes
from firstlight.tasks.groups.records import Groups
from firstlight.tasks.models.inputs import KnownItems
from firstlight.tasks.models.registry import METHODS, load_model
from firstlight.tasks.models.settings import MethodSettings
from firstlight.tasks.models.sources import Sources
from firstlight.tasks.similarity.records import Neighbours


@stage
def gather_known(
    out: Path, catalogue: Path, features: Path, rules: Path, groups: Path, neighbours: Path
) -> None:
    """Gather what is known about the known items. New items leave no trace in this folder."""
    known = KnownItems.of(
        store.load(Catalogue, catalogue),
        store.load(Features, features),
        pq.ParquetFile(rules / "rules.parquet").read(),
        store.load(Groups, groups),
        store.load(Neighbours, neighbours),
    )
    store.save(known, out)


@stage
def fit_model(out: Path, history: Path, known: Path, settings: MethodSettings) -> None:
    """Fit the chosen method on the known items."""
    items = store.load(KnownItems, known)
    model, findings = METHODS[settings.method].fit(
        store.load(Interactions, history), items, settings
    )
    store.save(model, out)
    notes = findings.get("notes", []) + text_notes(findings.get("column_worth", {}), items.features)
    write_summary(out, **{"counts": {}, **findings, "notes": notes})


@stage
def prepare_scorer(out: Path, sources: Sources, with_similar: bool) -> None:
    """Take in today's data, and compute the candidates' side once for all shards of users."""
    today = sources.today()
    predictor = load_model(sources.model).predictor(today)
    candidates = today.catalogue.of_items(np.load(sources.candidates))
    store.save(predictor.scorer(candidates), out / "scorer")
    if with_similar:
        store.save(predictor.similar(today.catalogue), out / "similar")
