"""Replace text by integers, a chunk at a time, so that the text is never all in memory."""

from dataclasses import dataclass, field

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.sql import read_sql
from firstlight.tasks.ingest.limits import MAX_ID_BYTES

BLANK, TOO_LONG = -1, -2


@dataclass
class Coder:
    """Numbers each distinct spelling in the order of its first sight."""

    spellings: pa.Array = field(default_factory=lambda: pa.nulls(1, pa.large_string()))

    def code(self, cells: pa.ChunkedArray) -> np.ndarray:
        # Putting the earlier spellings first keeps their numbers.
        together = pa.chunked_array([self.spellings, *cells.cast(self.spellings.type).chunks])
        coded = pc.dictionary_encode(together, null_encoding="encode")
        self.spellings = coded.chunks[-1].dictionary
        return np.concatenate([chunk.indices.to_numpy() for chunk in coded.chunks[1:]])

    def id_rows(self, db: duckdb.DuckDBPyConnection, seed: int) -> tuple[np.ndarray, pa.Table]:
        """Lay the spellings out as ids.

        Returns:
            Each number's row, or else BLANK or TOO_LONG; and `id` and `key` by row.
        """
        positions = np.arange(len(self.spellings))
        spellings = pa.table({"position": positions, "spelling": self.spellings})
        # DuckDB gives each batch to one thread.
        db.register("spellings", pa.Table.from_batches(spellings.to_batches(2**14)))
        query = read_sql("ingest/id_rows", seed=str(seed), max_id_bytes=str(MAX_ID_BYTES))
        found = db.sql(query).to_arrow_table()
        lengths = pc.binary_length(self.spellings).fill_null(0).to_numpy()
        rows = np.where(lengths > MAX_ID_BYTES, TOO_LONG, BLANK).astype(np.int32)
        rows[found["position"].to_numpy()] = id_rows = found["id_row"].to_numpy()
        return rows, found.select(["id", "key"]).filter(np.diff(id_rows, prepend=-1) > 0)
