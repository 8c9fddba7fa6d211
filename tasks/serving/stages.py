"""The stages that rank for users without a history, and that ready a model for publication."""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from firstlight.tasks.cache.stage import stage
from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Dataset
from firstlight.tasks.core.resources import blocks
from firstlight.tasks.core.summary import read_summary, write_summary
from firstlight.tasks.ingest.users import Users as UserTable
from firstlight.tasks.models.newcomers import Newcomers, hold_users_out
from firstlight.tasks.models.registry import load_model, load_scorer
from firstlight.tasks.models.sources import Sources
from firstlight.tasks.models.trending import trending_scores
from firstlight.tasks.outputs.tables.files import read_parquet, write_parts
from firstlight.tasks.outputs.tables.settings import ExportSettings
from firstlight.tasks.ranking.arms import arm_names, is_control
from firstlight.tasks.ranking.records import Eligibility
from firstlight.tasks.serving.pool import Pool, Users
from firstlight.tasks.serving.saved import ModelCard

_USERS_A_PART = 2**14


def find_newcomers(users: Path | None, sources: Sources) -> Path | None:
    """Return the folder of the `Newcomers`, if their attributes beat the default list."""
    if users is None or not read_summary(users)["counts"]["users_without_history"]:
        return None
    folder = judge_attributes(users, sources) / "newcomers"
    return folder if folder.exists() else None


@stage
def judge_attributes(out: Path, users: Path, sources: Sources) -> None:
    """Hold users out, and write `newcomers/` if their attributes beat the default list."""
    newcomers, trial = Newcomers.of(store.load(UserTable, users)), None
    if newcomers.values.shape[1]:
        trial = hold_users_out(newcomers, load_model(sources.model).predictor(sources.today()))
    if trial and trial.is_better:
        store.save(newcomers, out / "newcomers")
    note = (
        trial.sentence(len(newcomers.users))
        if trial
        else "Users without a history get the default list, since the log's users are too few, "
        "or the method is unable, to show that attributes do better."
    )
    write_summary(out, {}, [note])


@stage
def rank_newcomers(
    out: Path,
    newcomers: Path,
    sources: Sources,
    scorer: Path,
    chosen: Path,
    settings: ExportSettings,
) -> None:
    """Write the newcomers' rows of the recommendations, and each one's arm."""
    today, eligibility = sources.today(), store.load(Eligibility, chosen)
    candidates, found = (
        today.catalogue.of_items(eligibility.candidates),
        store.load(Newcomers, newcomers),
    )
    user_ids = store.load_part(Dataset, sources.split).users["user_id"]
    pool = Pool(
        candidates,
        read_parquet(sources.split / "catalogue.parquet").take(eligibility.candidates),
        eligibility,
        trending_scores(today, candidates),
        load_scorer(scorer),
        today.catalogue.items,
        Users(user_ids, today.interactions, eligibility.is_eligible_user),
        found,
        settings,
    )
    everyone = np.arange(len(found.users))
    parts = (
        pool.lists_of_newcomers(everyone[part]) for part in blocks(len(everyone), _USERS_A_PART)
    )
    write_parts(parts, out / "lists.parquet")
    in_control = is_control(found.users["user_id"], settings.control_share, settings.seed)
    pq.write_table(found.users.append_column("arm", arm_names(in_control)), out / "users.parquet")


@stage
def describe_model(out: Path, parts: dict[str, Path], card: ModelCard) -> None:
    """Write the `model.json` that goes with these parts."""
    card.write(out, parts)
