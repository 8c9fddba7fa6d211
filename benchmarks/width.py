"""Time the reading of ever wider catalogues, and of one later row by the schema of each.

    python benchmarks/width.py --items 479 --columns 50 500 5000

Reading is what `firstlight check` does: the log, the catalogue, and the split into known and new.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from pyarrow.csv import write_csv

from firstlight.tasks.cache.stage import StageCache
from firstlight.tasks.core import store
from firstlight.tasks.ingest.schema.table import TableSchema
from firstlight.tasks.ingest.settings import IngestSettings
from firstlight.tasks.ingest.stages import read_inputs, separate_items

# A number, a category, a flag, a list, a date and wording, each made of a random number.
_CELLS = (
    lambda n: f"{n / 7:.2f}",
    lambda n: "abcdef"[n % 6],
    lambda n: str(n % 2),
    lambda n: f"a{n % 9}|b{n % 4}",
    lambda n: f"2020-01-{n % 28 + 1:02}",
    lambda n: f"a thing of the kind w{n} that goes well with w{n % 50}",
)


def catalogue(n_items: int, n_columns: int) -> pa.Table:
    numbers = np.random.default_rng(0).integers(0, 1000, (n_columns - 1, n_items)).tolist()
    columns = {
        f"c{position}x": list(map(_CELLS[position % len(_CELLS)], row))
        for position, row in enumerate(numbers)
    }
    return pa.table({"item_id": np.arange(n_items), **columns})


def measure(n_items: int, n_columns: int, folder: Path) -> tuple[float, float]:
    """Return the seconds for the whole catalogue, and for one row."""
    items, item_ids = catalogue(n_items, n_columns), np.tile(np.arange(n_items * 4 // 5), 5)
    user_ids = np.random.default_rng(1).integers(0, 50, len(item_ids))
    write_csv(items, folder / "items.csv")
    write_csv(pa.table({"user_id": user_ids, "item_id": item_ids}), folder / "log.csv")
    settings = IngestSettings(interactions=str(folder / "log.csv"), items=str(folder / "items.csv"))

    started = time.perf_counter()
    with StageCache(folder / "cache").in_use():
        split = separate_items(*read_inputs(settings, folder), settings)
    whole = time.perf_counter() - started
    schema, started = store.load(TableSchema, split / "schema"), time.perf_counter()
    assert schema.read(items[:1]).attributes.table.num_rows == 1
    return whole, time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=479)
    parser.add_argument("--columns", type=int, nargs="+", default=[10, 50, 500, 5000])
    arguments = parser.parse_args()
    print("| Items | Columns | Catalogue | One later row |\n|---|---|---|---|")
    for n_columns in arguments.columns:
        with TemporaryDirectory() as folder:
            whole, one = measure(arguments.items, n_columns, Path(folder))
        print(f"| {arguments.items:,} | {n_columns:,} | {whole:.2f} s | {one * 1000:,.0f} ms |")


if __name__ == "__main__":
    main()
