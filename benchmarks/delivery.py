"""Time the delivery of recommendations to PostgreSQL, beside a bare COPY with the same indexes.

    python -m benchmarks.delivery --rows 3000000

It starts a server of its own. The bare COPY reads a binary file on the server's own disk, so it
pays nothing for a client, for Parquet or for the network.
"""

import argparse
import statistics
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.tasks.outputs.destinations.delivery import deliver
from tests.places import make_run
from tests.servers import execute_in, postgres_server

TOP, ITEMS = 20, 12_000
INDEXES = ("create index on bare (user_id)", "create index on bare (item_id)")


def recommendations(n_rows: int) -> dict[str, pa.Array]:
    random = np.random.default_rng(0)

    def named(prefix: str, numbers: np.ndarray) -> pa.Array:
        return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")

    users, ranks = np.divmod(np.arange(n_rows), TOP)
    because = random.integers(0, 4 * ITEMS, n_rows)
    return {
        "user_id": named("user-", random.permutation(users[-1] + 1)[users]),
        "item_id": named("item-", random.integers(0, ITEMS, n_rows)),
        "rank": pa.array(ranks + 1, pa.int32()),
        "score": pa.array(random.random(n_rows, np.float32)),
        "predicted_rating": pa.array(random.random(n_rows, np.float32)),
        "because_item_id": named("item-", because),
        "reason": named("Same brand and kind as Product number ", because),
        "is_fallback": pa.repeat(False, n_rows),
        "is_promoted": pa.repeat(False, n_rows),
        "arm": pa.repeat("treatment", n_rows),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=3_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    columns, seconds = recommendations(arguments.rows), defaultdict(list)

    with TemporaryDirectory() as folder, postgres_server(options="") as address:
        [(data,)] = execute_in(address, "select current_setting('data_directory')")
        file = f"'{data}/rows.binary' (format binary)"
        source = "firstlight.firstlight_recommendations_a"

        def timed(name: str, work, *inputs) -> None:
            execute_in(address, "checkpoint")
            started = time.perf_counter()
            work(*inputs)
            seconds[name].append(time.perf_counter() - started)

        for number in range(1, arguments.repeats + 1):
            run = make_run(Path(folder), number, arguments.rows, ["recommendations"], **columns)
            timed("firstlight", deliver, run, address, 1)
            execute_in(address, f"copy {source} to {file}")
            copy = f"copy bare from {file}"
            for name, steps in {
                "COPY, then the indexes": (copy, *INDEXES),
                "COPY into an indexed table": (*INDEXES, copy),
            }.items():
                timed(name, execute_in, address, f"create table bare (like {source})", *steps)
                execute_in(address, "drop table bare")
        [(count,)] = execute_in(address, "select count(*) from firstlight.recommendations")

    print(f"{count:,} rows, median of {arguments.repeats}")
    ours = statistics.median(seconds["firstlight"])
    for name, times in seconds.items():
        median = statistics.median(times)
        print(f"{name:28} {median:6.2f} s   firstlight takes {ours / median:.2f} times as long")


if __name__ == "__main__":
    main()
