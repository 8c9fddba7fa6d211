"""Time a loaded model's answers, and check that it gives the rows of the run that published it.

uv run python -m benchmarks.latency SPLIT [SPLIT ...]
uv run python -m benchmarks.latency --check SPLIT [SPLIT ...]

A split is a folder with interactions.parquet and items.parquet. --check times nothing. It compares
the flow's rows with those of a fitted, a saved and a published model, and of a run with --model.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from firstlight.flows.results import publish_results
from firstlight.flows.runtime.workspace import locked_workspace
from firstlight.flows.settings import Settings
from firstlight.tasks import Recommender

ANSWERS = {
    "recommendations": Recommender.recommend,
    "audiences": Recommender.audience,
    "similar_items": Recommender.similar,
    "default_list": Recommender.default_list,
}


def inputs_of(split: Path) -> dict[str, Any]:
    return {name: split / f"{name}.parquet" for name in ("interactions", "items")}


def run(split: Path, out: Path, **settings: Any) -> Path:
    with locked_workspace(Settings(**inputs_of(split), out=out, **settings), "run") as workspace:
        return publish_results(workspace).folder


def new_rows(split: Path, model: Recommender, count: int) -> pd.DataFrame:
    """Return some candidates' catalogue rows, under ids that the model has never seen."""
    items = pd.read_parquet(split / "items.parquet").astype({"item_id": str})
    rows = items[items.item_id.isin(model.audience().item_id)].head(count)
    return rows.assign(item_id="arrival " + rows.item_id)


def report(name: str, call: Callable[[Any], object], arguments: Sequence[Any]) -> None:
    seconds = []
    for argument in [arguments[0], *arguments]:
        started = time.perf_counter()
        call(argument)
        seconds.append(time.perf_counter() - started)
    median, slow = 1000 * np.quantile(seconds[1:], [0.5, 0.95])
    print(f"  {name:<28}{median:>8.1f}{slow:>8.1f}{1000 * seconds[0]:>12.0f}", flush=True)


def measure(split: Path, scratch: Path, repeats: int) -> None:
    folder = run(split, scratch / "out") / "model"
    size = sum(path.stat().st_size for path in folder.rglob("*")) / 2**20
    print(f"{split.name}: a model of {size:.0f} MB\n  {'ms':<28}  median     95%  first call")
    report("load", Recommender.load, [folder] * 3)
    model, log = Recommender.load(folder), pd.read_parquet(split / "interactions.parquet")
    user_ids = log.user_id.drop_duplicates().sample(10 * repeats, replace=True, random_state=0)
    report("one user's list", model.recommend, user_ids.tolist())

    arrivals = new_rows(split, model, repeats)
    rows = [arrivals[at : at + 1] for at in range(len(arrivals))]
    report("a new item's audience", lambda row: model.audience(new_items=row), rows)
    report("a new item's similar items", lambda row: model.similar(new_items=row), rows)
    visits = [log[log.user_id == each].tail(10) for each in user_ids[:repeats]]
    report("a list for a visit", lambda visit: model.recommend(history=visit), visits)


def check(split: Path, scratch: Path) -> None:
    published = run(split, scratch / "out")
    scored = run(split, scratch / "scored", model=published / "model")
    fitted = Recommender().fit(*map(pd.read_parquet, inputs_of(split).values()))
    fitted.save(scratch / "saved")
    models = [fitted, Recommender.load(scratch / "saved"), Recommender.load(published / "model")]
    n_rows = 0
    for name, answer in ANSWERS.items():
        expected, *others = (
            rows.drop(columns="run_id", errors="ignore")
            for rows in (
                *(pd.read_parquet(each / f"{name}.parquet") for each in (published, scored)),
                *map(answer, models),
            )
        )
        for rows in others:
            pd.testing.assert_frame_equal(rows, expected, check_exact=True, obj=name)
        n_rows += len(expected)

    arrived = fitted.audience(new_items=new_rows(split, fitted, 50))
    arrived["item_id"] = arrived.item_id.str.removeprefix("arrival ")
    both = arrived.merge(fitted.audience(), on=["item_id", "rank"], how="left")
    gap = (both.score_x - both.score_y).abs().max(skipna=False)
    print(
        f"{split.name}: {n_rows:,} rows are equal. As new_items, scores move by up to {gap:.0e}.",
        flush=True,
    )
    assert gap < 1e-4, "That is more than rounding."


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("splits", nargs="+", type=Path)
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--repeats", type=int, default=30)
    options = parser.parse_args()
    for each in options.splits:
        with TemporaryDirectory() as name:
            if options.check:
                check(each, Path(name))
            else:
                measure(each, Path(name), options.repeats)
