"""Measure a day on which only new catalogue rows arrive, against a run from scratch.

    uv run python -m benchmarks.daily SPLIT

SPLIT holds interactions.parquet and items.parquet, with `item_id` in both.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from firstlight.tasks.outputs.publish.manifest import read_manifest


def stage_seconds(interactions: Path, items: Path, out: Path) -> dict[str, float]:
    command = [Path(sys.executable).with_name("firstlight"), "run", "--out", out]
    inputs = ["--interactions", interactions, "--items", items]
    subprocess.run([*command, *inputs], check=True, capture_output=True)
    manifest = read_manifest(out / "latest")
    assert manifest
    return {stage.name: stage.seconds for stage in manifest.stages}


def require_same_rows(first: Path, second: Path) -> None:
    """Compare every Parquet file, the numbering of groups aside."""
    for path in first.glob("*.parquet"):
        ours, theirs = (renumbered(folder, path.name) for folder in (first, second))
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True, obj=path.name)


def renumbered(run: Path, name: str) -> pd.DataFrame:
    """Read a table with each group named after its first member."""
    table = pd.read_parquet(run / name)
    if "group_id" not in table:
        return table
    names = pd.read_parquet(run / "item_groups.parquet").groupby("group_id").item_id.min()
    table["group_id"] = table.group_id.map(names)
    return table.sort_values(list(table.columns), ignore_index=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", type=Path)
    parser.add_argument("--arrivals", type=int, default=100)
    options = parser.parse_args()
    log, catalogue = options.split / "interactions.parquet", options.split / "items.parquet"
    items = pd.read_parquet(catalogue)
    new = items[~items.item_id.isin(pd.read_parquet(log, columns=["item_id"]).item_id)]
    with TemporaryDirectory() as name:
        folder = Path(name)
        yesterday = folder / "items.parquet"
        items.drop(new.sample(options.arrivals, random_state=0).index).to_parquet(yesterday)
        stage_seconds(log, yesterday, folder / "daily")
        daily = stage_seconds(log, catalogue, folder / "daily")
        full = stage_seconds(log, catalogue, folder / "full")
        require_same_rows(folder / "daily/latest", folder / "full/latest")
    print(pd.DataFrame({"full": full, "daily": daily}))
    share = sum(daily.values()) / sum(full.values())
    print(f"The same rows, in {share:.0%} of the full run's {sum(full.values()):.1f} s of stages.")


if __name__ == "__main__":
    main()
