"""Small made-up runs, and the places that they are delivered to, as a site would read them."""

import io
import json
import os
import signal
import sys
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from fsspec import AbstractFileSystem

from firstlight.tasks.outputs.destinations import objects, postgresql
from firstlight.tasks.outputs.destinations.delivery import deliver
from firstlight.tasks.outputs.publish.manifest import MANIFEST, Manifest, read_manifest
from firstlight.tasks.outputs.publish.runs import Run
from tests.servers import execute_in

TABLES = ("recommendations", "audiences")


def make_run(folder, number, n_rows=None, tables=TABLES, is_sample=False, **columns):
    """Write a run whose tables both have `number` as every score, and by default as their size."""
    run_id, n_rows = f"20250101T0000{number:02}.000Z", number if n_rows is None else n_rows
    folder = folder / run_id
    (folder / "model").mkdir(parents=True, exist_ok=True)
    (folder / "model/weights.npy").write_text("weights")
    rows = {
        "user_id": pa.array([f"u{row}" for row in range(n_rows)], pa.string()),
        "item_id": pa.array([f"i{row % 500}" for row in range(n_rows)], pa.string()),
        "score": pa.repeat(float(number), n_rows),
        "run_id": pa.repeat(run_id, n_rows),
    }
    for name in tables:
        pq.write_table(pa.table(rows | columns), folder / f"{name}.parquet")
    names = ["model/weights.npy", *(f"{name}.parquet" for name in tables)]
    manifest = Manifest(
        **{"firstlight_version": "0", "results": "", "run_id": run_id, "is_sample": is_sample},
        **{"settings": {}, "inputs": {}, "counts": {}, "checks": {}},
        **{"notes": [], "examples": [], "stages": [], "files": dict.fromkeys(names, "")},
    )
    (folder / MANIFEST).write_bytes(manifest.as_json())
    return Run(folder, manifest)


@dataclass
class Prefix:
    url: str
    system: AbstractFileSystem

    def read(self):
        """Return the run's id, score and size that each table shows."""
        run_id = json.loads(self.system.cat_file(f"{self.url}/latest.json"))["run_id"]
        files = (self.system.cat_file(f"{self.url}/runs/{run_id}/{t}.parquet") for t in TABLES)
        tables = (pq.ParquetFile(io.BytesIO(file)).read() for file in files)
        return [(run_id, each["score"][0].as_py(), len(each)) for each in tables]

    def names(self):
        root = self.system._strip_protocol(self.url)
        return {name.removeprefix(f"{root}/") for name in self.system.find(self.url)}


@dataclass
class Schema:
    address: str
    name: str

    @property
    def url(self):
        return f"{self.address}?schema={self.name}"

    @property
    def reading(self):
        each = "select run_id, score, count(*) from {}.{} group by run_id, score"
        return " union all ".join(each.format(self.name, table) for table in TABLES)

    def read(self):
        return execute_in(self.address, self.reading)

    def execute(self, *statements):
        return execute_in(self.address, f"set search_path = {self.name}", *statements)


def deliver_and_die(folder, url):
    """Deliver a run, and be killed when a part of it has been sent."""

    def die(*arguments):
        os.kill(os.getpid(), signal.SIGKILL)

    def send_first_file(self, files, manifest, write=objects.ObjectStorage.write):
        def put(local, remote, put=self.system.put):
            put(local[:2], remote[:2])
            die()

        self.system.put = put
        write(self, files, manifest)

    def send_some_batches(batch, sent=[]):  # noqa: B006
        sent.append(batch)
        return die() if len(sent) == 4 else batch

    objects.ObjectStorage.write, postgresql._without_nul = send_first_file, send_some_batches
    deliver(Run(folder, read_manifest(folder)), url, keep_runs=2)


if __name__ == "__main__":
    deliver_and_die(Path(sys.argv[1]), sys.argv[2])
