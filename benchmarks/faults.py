"""Kill runs, fill their disk and race them, and check that the results stay whole.

    uv run python -m benchmarks.faults --kills 50 --full-disks 6 --races 3

After every fault, `latest/` must be one whole run with the rows of an undisturbed one, and the
next run must succeed. The runs use the bundled sample and a Prefect server of their own.
"""

import argparse
import os
import random
import resource
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq

from firstlight.flows.runtime.server import local_server
from firstlight.tasks.cache.fingerprint import file_digests
from firstlight.tasks.outputs.publish.manifest import MANIFEST, read_manifest

# The cache keeps two runs' stages, so with three seeds in turn every run has to compute.
SEEDS = (1, 2, 3)
COMPARED = ("recommendations", "audiences", "similar_items", "rules")


class Trials:
    def __init__(self, folder: Path, api_url: str, seed: int = 0) -> None:
        self.folder, self.api_url = folder, api_url
        self.random, self.seeds = random.Random(seed), cycle(SEEDS)
        self.outcomes: Counter[str] = Counter()
        for each in SEEDS:
            started = time.perf_counter()
            finish(self.start(folder / f"reference-{each}", each))
            self.seconds = time.perf_counter() - started  # The last has compiled code to use.

    def start(self, out: Path, seed: int) -> subprocess.Popen[str]:
        command = Path(sys.executable).with_name("firstlight")
        return subprocess.Popen(
            [command, "run", "--out", out, "--seed", str(seed)],
            env={**os.environ, "PREFECT_API_URL": self.api_url},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )

    def published_seed(self, out: Path) -> int:
        """Check that `latest` is one whole, right run, and tell which."""
        latest = (out / "latest").resolve()
        manifest = read_manifest(latest)
        assert manifest, f"{latest} has no manifest"
        digests = file_digests(latest)
        del digests[MANIFEST]
        assert digests == manifest.files, f"{latest} is partial or mixed"
        seed = manifest.settings["seed"]
        reference = self.folder / f"reference-{seed}" / "latest"
        for name in (f"{table}.parquet" for table in COMPARED):
            columns = [each for each in pq.read_schema(latest / name).names if each != "run_id"]
            ours, theirs = (
                pq.read_table(run / name, columns=columns) for run in (latest, reference)
            )
            assert ours.equals(theirs), name
        return int(seed)

    def recover(self, out: Path, seed: int) -> None:
        finish(self.start(out, seed))
        assert self.published_seed(out) == seed
        assert not list(out.rglob("*.draft-*")), "a draft was left behind"

    def kill(self, count: int) -> None:
        """Kill at random moments. Publishing is brief, so a third of the kills aim at it."""
        for number in range(count):
            out, seed = self.folder / f"killed-{number // 10}", next(self.seeds)
            had_results = os.path.lexists(out / "latest")
            process = self.start(out, seed)
            if number % 3 == 2:
                cache = out / ".firstlight" / "cache"
                while process.poll() is None and not any(cache.glob("publish-*")):
                    time.sleep(0.001)
                time.sleep(self.random.uniform(0, 0.02))
            else:
                time.sleep(self.random.uniform(0, self.seconds))
            process.kill()
            process.communicate()
            is_published = False
            if had_results or os.path.lexists(out / "latest"):
                is_published = self.published_seed(out) == seed
            moment = "after the switch" if is_published else "before the switch"
            self.outcomes[
                f"killed {moment}" if process.returncode else "ended before the kill"
            ] += 1
            self.recover(out, seed)

    def fill_disk(self, count: int) -> None:
        """Leave ever more room, but never enough. Without the right to mount, limit file sizes."""
        sizes = [path.stat().st_size for path in (self.folder / "reference-1").rglob("*")]
        with small_disk(self.folder / "disk") as is_mounted:
            out, ballast = self.folder / "disk" / "out", self.folder / "disk" / "ballast"
            self.recover(out, next(self.seeds))
            for number in range(count):
                before, seed = self.published_seed(out), next(self.seeds)
                share = 0.9 * (number + self.random.random()) / count
                if is_mounted:
                    free = shutil.disk_usage(out).free
                    ballast.write_bytes(bytes(free - int(share * sum(sizes))))
                process = self.start(out, seed)
                if not is_mounted:
                    limit = int(share * max(sizes))
                    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (limit, limit))
                _, errors = process.communicate()
                ballast.unlink(missing_ok=True)
                assert "Traceback" not in errors, errors
                assert self.published_seed(out) == (before if process.returncode else seed)
                fault = "a full disk" if is_mounted else "a file size limit"
                self.outcomes[f"stopped by {fault}" if process.returncode else "found room"] += 1
                self.recover(out, seed)

    def race(self, count: int) -> None:
        """Start two runs at once while a reader looks on. Every other race is a folder's first."""
        for number in range(count):
            out, seeds = self.folder / f"raced-{number // 2}", [next(self.seeds), next(self.seeds)]
            processes = [self.start(out, seed) for seed in seeds]
            while any(process.poll() is None for process in processes):
                if os.path.lexists(out / "latest"):
                    self.published_seed(out)
                time.sleep(0.2)
            for process in processes:
                finish(process)
            assert self.published_seed(out) in seeds
            self.outcomes["raced"] += 1
            self.recover(out, seeds[0])


def finish(process: subprocess.Popen[str]) -> None:
    _, errors = process.communicate()
    assert process.returncode == 0, errors


@contextmanager
def small_disk(folder: Path) -> Iterator[bool]:
    """Mount a small file system in memory where that is allowed, and tell whether it was."""
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=256m", "tmpfs", str(folder)]
    is_mounted = subprocess.run(mount, capture_output=True).returncode == 0
    try:
        yield is_mounted
    finally:
        if is_mounted:
            subprocess.run(["umount", folder], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--full-disks", type=int, default=6)
    parser.add_argument("--races", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        os.environ["PREFECT_HOME"] = f"{folder}/prefect"
        with local_server() as server:
            server.wait_until_ready()
            os.environ.update(server.client_settings)
            trials = Trials(Path(folder), f"{server.address}/api", options.seed)
            trials.kill(options.kills)
            trials.fill_disk(options.full_disks)
            trials.race(options.races)
    for outcome, count in sorted(trials.outcomes.items()):
        print(f"{count:4}  {outcome}")
    print("After each, latest/ was one whole run and the next run succeeded.")


if __name__ == "__main__":
    main()
