"""Time every method, command and view as a whole process, beside the peers.

    uv run --group benchmarks python -m benchmarks.speed [PART ...] [--shape small | --split DIR]

Each run starts with an empty stage cache, after one run on the sample has warmed Prefect and the
compiled code. Runs use the temporary Prefect server, or with --server a running one.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from firstlight.flows.runtime.server import local_server
from firstlight.tasks.models.registry import METHODS
from firstlight.tasks.outputs.publish.manifest import read_manifest

PROGRAMS = Path(sys.executable).parent
ID_COLUMNS = ("user_id", "item_id", "group_id")
EMPTY_FLOW = (
    "from firstlight.flows.runtime.orchestration import flow; flow('empty')(lambda: None)()"
)
DEFAULT_PARTS = (
    "run",
    "peers",
    "rerun",
    "reading",
    "methods",
    "options",
    "evaluate",
    "formats",
    "dask",
)


@dataclass(frozen=True)
class Bench:
    split: Path
    scratch: Path
    movielens: Path | None

    @property
    def out(self) -> Path:
        return self.scratch / "out"

    def inputs(self, log: Path | None = None) -> list[object]:
        log = log or self.split / "interactions.parquet"
        return ["--interactions", log, "--items", self.split / "items.parquet"]

    def time(self, label: str, *command: object, lists: Path | None = None) -> None:
        """Print the wall seconds and peak memory of a command, and the NDCG of its lists."""
        with TemporaryFile() as output:
            started = time.perf_counter()
            process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            if status:
                output.seek(0)
                sys.exit(f"{label} failed:\n{output.read().decode()}")
        ndcg = f"{apart(ndcg_of, self.split, lists):.4f}" if lists else ""
        print(f"| {label} | {seconds:.2f} | {usage.ru_maxrss / 2**20:.2f} | {ndcg} |", flush=True)

    def firstlight(self, label: str, *arguments: object, lists: Path | None = None) -> None:
        self.time(label, PROGRAMS / "firstlight", *arguments, lists=lists)

    def fresh_run(self, label: str, *flags: object, log: Path | None = None) -> None:
        shutil.rmtree(self.out, ignore_errors=True)
        lists = self.out / "latest/recommendations.parquet"
        self.firstlight(label, "run", *self.inputs(log), "--out", self.out, *flags, lists=lists)

    def run(self) -> None:
        self.fresh_run("run")
        stages = read_manifest(self.out / "latest").stages
        print("| - stages:", ", ".join(f"{each.name} {each.seconds:.1f}" for each in stages), "|")

    def peers(self) -> None:
        self.neighbours()
        self._peer("lightfm")

    def neighbours(self) -> None:
        self._peer("neighbours")

    def rerun(self) -> None:
        self.firstlight("unchanged rerun", "run", *self.inputs(), "--out", self.out)
        self.time("empty Prefect flow", sys.executable, "-c", EMPTY_FLOW)

    def reading(self) -> None:
        ids, lookups = apart(lookups_in, self.out / "latest/firstlight.duckdb")
        self.firstlight("--help", "run", "--help")
        self.firstlight("check", "check", *self.inputs())
        for kind in ("user", "item", "group"):
            self.firstlight(f"show {kind}", "show", kind, ids[f"{kind}_id"], "--out", self.out)
        for lookup in lookups:
            self.firstlight(f"query {lookup}", "query", lookup, "--out", self.out)

    def methods(self) -> None:
        for method in sorted(METHODS.keys() - {"blend"}):
            self.fresh_run(f"run --method {method}", "--method", method)

    def options(self) -> None:
        for flags in ("--min-exposure 20", "--candidates all"):
            self.fresh_run(f"run {flags}", *flags.split())

    def evaluate(self) -> None:
        self.firstlight("evaluate", "evaluate", *self.inputs(), "--out", self.scratch / "backtest")

    def reproduce(self) -> None:
        flags = ["--movielens", self.movielens, "--out", self.scratch / "papers"]
        self.firstlight("reproduce", "reproduce", *flags)

    def formats(self) -> None:
        for path in apart(saved_in_each_format, self.split / "interactions.parquet", self.scratch):
            self.firstlight(f"check {path.name}", "check", *self.inputs(path))

    def dask(self) -> None:
        from distributed import LocalCluster

        options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
        quiet = {"PREFECT_LOGGING_LEVEL": "ERROR"}
        with LocalCluster(n_workers=2, memory_limit=0, env=quiet, **options) as cluster:
            self.fresh_run("run on Dask", "--dask-scheduler", cluster.scheduler_address)

    def _peer(self, name: str) -> None:
        lists = self.scratch / f"{name}.parquet"
        command = [sys.executable, "-m", "benchmarks.peers", self.split, name, lists]
        self.time(name, *command, lists=lists)


def apart(function, *arguments):
    """Call a function in another process, since a child's peak memory starts at its parent's."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def written_shape(name: str, folder: Path) -> Path:
    from benchmarks.shapes import SHAPES, write_shape

    return write_shape(SHAPES[name], folder)


def ndcg_of(split: Path, lists: Path) -> float:
    from benchmarks.splits import ndcg_of_files

    return ndcg_of_files(split, lists)


def lookups_in(database: Path) -> tuple[dict[str, object], list[str]]:
    """Return example ids, and a query for each view and macro by the first id that it has."""
    import duckdb

    with duckdb.connect(database, read_only=True) as db:
        example = "from recommendations join item_groups using (item_id)"
        [row] = db.sql(example).select(*ID_COLUMNS).limit(1).fetchall()
        ids = dict(zip(ID_COLUMNS, row, strict=True))
        lookups = []
        for (view,) in db.sql("select view_name from duckdb_views() where not internal").fetchall():
            keys = [key for key in ids if key in db.table(view).columns]
            lookups.append(
                f"from {view} " + (f"where {keys[0]} = {ids[keys[0]]!r}" if keys else "limit 20")
            )
    user, item = repr(ids["user_id"]), repr(ids["item_id"])
    macros = [f"user_list({user})", f"item_audience({item})", f"interrelated_attributes({item})"]
    macros.append(f"shared_interrelated_attributes({item}, {item})")
    return ids, lookups + [f"from {macro} limit 100" for macro in macros]


def saved_in_each_format(log: Path, folder: Path) -> list[Path]:
    """Save the log's first million rows, which is about all that a workbook holds."""
    import sqlite3

    import duckdb
    import pandas as pd

    rows = pd.read_parquet(log).head(1_000_000)
    writers = {
        "parquet": rows.to_parquet,
        "csv": lambda path: rows.to_csv(path, index=False),
        "csv.gz": lambda path: rows.to_csv(path, index=False),
        "tsv": lambda path: rows.to_csv(path, index=False, sep="\t"),
        "jsonl": lambda path: rows.to_json(path, orient="records", lines=True),
        "xlsx": lambda path: rows.to_excel(path, index=False),
        "sqlite": lambda path: rows.to_sql("interactions", sqlite3.connect(path), index=False),
        "duckdb": lambda path: duckdb.connect(path).from_df(rows).create("interactions"),
    }
    for suffix, write in writers.items():
        write(folder / f"log.{suffix}")
    return [folder / f"log.{suffix}" for suffix in writers]


@contextmanager
def running_server() -> Iterator[None]:
    with local_server() as server:
        server.wait_until_ready()
        os.environ.update(server.client_settings)
        yield


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help=f"{', '.join(DEFAULT_PARTS)}, neighbours, reproduce"
    )
    parser.add_argument("--shape", nargs="+", default=["small"], help="Keys of shapes.SHAPES.")
    parser.add_argument("--split", type=Path, help="A split of your own, in place of a shape.")
    parser.add_argument("--movielens", type=Path, help="An unpacked set, for reproduce.")
    parser.add_argument("--server", action="store_true")
    options = parser.parse_args()
    parts = options.parts or DEFAULT_PARTS + ("reproduce",) * bool(options.movielens)
    with TemporaryDirectory() as temporary, ExitStack() as stack:
        os.environ["PREFECT_HOME"] = f"{temporary}/prefect"
        if options.server:
            stack.enter_context(running_server())
        warm_up = [PROGRAMS / "firstlight", "run", "--out", f"{temporary}/sample"]
        subprocess.run(warm_up, check=True, capture_output=True)
        for shape in [options.split.name] if options.split else options.shape:
            with TemporaryDirectory() as scratch:
                split = options.split or apart(written_shape, shape, Path(scratch, "split"))
                print(f"\n| {shape} | Seconds | Peak GB | NDCG@20 |\n|---|---|---|---|", flush=True)
                for part in parts:
                    getattr(Bench(split.absolute(), Path(scratch), options.movielens), part)()


if __name__ == "__main__":
    main()
