"""Time the ingestion of a synthetic log in each format, beside DuckDB's bare load of the CSV.

    python benchmarks/ingest.py --rows 10000000 --formats csv parquet

Ingestion is the whole stage: hashing, decoding, checks, integer ids, sorting and writing.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from firstlight.sql import literal
from firstlight.tasks.cache.stage import StageCache
from firstlight.tasks.ingest.readers.locating import locate_inputs
from firstlight.tasks.ingest.settings import IngestSettings
from firstlight.tasks.ingest.stages import ingest_interactions

FORMATS = ("csv", "csv.gz", "parquet", "jsonl", "duckdb")

_LOG = """
    select
        'u' || hash(n, 1) % ({rows} // 80 + 1) as user_id,
        'p' || (60000 * pow(hash(n, 2) % 1000000 / 1e6, 3))::integer as item_id,
        (1 + hash(n, 3) % 5)::integer as rating,
        (1600000000 + hash(n, 4) % 100000000)::bigint as timestamp
    from range({rows}) as numbers(n)"""


def write_log(path: Path, rows: int) -> None:
    query = _LOG.format(rows=rows)
    if path.suffix == ".duckdb":
        with duckdb.connect(path) as db:
            db.execute(f"create table interactions as {query}")
    else:
        duckdb.execute(f"copy ({query}) to {literal(path)}")


def load_bare(path: Path) -> None:
    with duckdb.connect() as db:
        db.execute(f"create table interactions as from read_csv({literal(path)})")


def ingest(path: Path) -> None:
    settings = IngestSettings(interactions=str(path), items=__file__)
    with TemporaryDirectory(dir=path.parent) as folder, StageCache(Path(folder)).in_use():
        ingest_interactions(locate_inputs(settings, Path(folder)).interactions, settings)


def best_seconds(work: Callable[[Path], None], path: Path, repeats: int) -> tuple[float, float]:
    """Return the least wall and CPU seconds."""
    walls, cpus = [], []
    for _ in range(repeats):
        path.touch()  # or its hash would be remembered
        wall, cpu = time.perf_counter(), time.process_time()
        work(path)
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    return min(walls), min(cpus)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()

    with TemporaryDirectory() as folder:
        paths = {name: Path(folder, f"log.{name}") for name in ("csv", *arguments.formats)}
        for path in paths.values():
            write_log(path, arguments.rows)
        bare_wall, bare_cpu = best_seconds(load_bare, paths["csv"], arguments.repeats)
        print("| Work | Wall s | CPU s | Wall, over the bare load |\n|---|---|---|---|")
        print(f"| Bare `read_csv` into a table | {bare_wall:.2f} | {bare_cpu:.2f} | 1.0 |")
        for name in arguments.formats:
            wall, cpu = best_seconds(ingest, paths[name], arguments.repeats)
            print(f"| Ingest {name} | {wall:.2f} | {cpu:.2f} | {wall / bare_wall:.1f} |")


if __name__ == "__main__":
    main()
