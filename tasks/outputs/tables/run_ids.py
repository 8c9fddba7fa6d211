"""Put the run's id into its files as they are published, without encoding them again.

The id is the time of publication. If the export took it as an input, it could never be cached. So
the export writes a placeholder of the same length, which publication overwrites in its own copy.
"""

import json
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from firstlight.tasks.outputs.tables import DATABASE

TABLES_WITH_RUN_ID = ("recommendations", "audiences")
_PLACEHOLDER = "00000000T000000.000Z"


def with_placeholder(rows: pa.Table) -> pa.Table:
    return rows.append_column("run_id", pa.repeat(_PLACEHOLDER, rows.num_rows))


def placeholder_options(columns: list[str]) -> dict[str, object]:
    """Return the Parquet writer's options that keep the placeholder legible and in one place."""
    return {
        "compression": dict.fromkeys(columns, "snappy") | {"run_id": "none"},
        # Nobody filters on the order of sentences, and finding their extremes is slow.
        "write_statistics": [name for name in columns if name not in ("run_id", "reason")],
    }


def stamp_run_id(folder: Path, run_id: str) -> None:
    for name in TABLES_WITH_RUN_ID:
        if (path := folder / f"{name}.parquet").exists():
            _stamp_parquet(path, run_id)
    if (card := folder / "model" / "model.json").exists():
        content = json.loads(card.read_bytes()) | {"run_id": run_id}
        card.write_text(json.dumps(content, indent=2), encoding="utf-8")
    if (folder / DATABASE).exists():
        with duckdb.connect(folder / DATABASE, config={"threads": 1}) as connection:
            # Merging part-filled row groups would write the large tables again.
            connection.execute("set max_vacuum_tasks = 0")
            connection.execute("update run_info set run_id = ?", [run_id])
            connection.execute("checkpoint")


def _stamp_parquet(path: Path, run_id: str) -> None:
    """Overwrite each row group's one dictionary entry, which ends where its data pages begin."""
    metadata = pq.read_metadata(path)
    position = metadata.schema.names.index("run_id")
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    with path.open("r+b") as file:
        for group in (each for each in groups if each.num_rows):
            start = group.column(position).data_page_offset - len(_PLACEHOLDER)
            file.seek(start)
            if file.read(len(run_id)) != _PLACEHOLDER.encode():
                raise RuntimeError(f"{path.name} has no place for the run id {run_id}.")
            file.seek(start)
            file.write(run_id.encode())
