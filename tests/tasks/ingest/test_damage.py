import gzip
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.readers.parts import MAX_LINE_BYTES, copy_as_utf8


def test_an_endless_line_is_refused_before_it_is_unpacked(tmp_path):
    packed, copy = tmp_path / "log.csv.gz", tmp_path / "copy"
    packed.write_bytes(gzip.compress(b"user_id,item_id\n") + gzip.compress(b"a" * 10**6) * 300)

    with pytest.raises(InputError, match=r"log.csv.gz has a line that is over the limit"):
        copy_as_utf8(packed, packed.name, "utf-8", copy)
    assert copy.stat().st_size < MAX_LINE_BYTES


@pytest.mark.parametrize("compression", ["none", "snappy", "gzip"])
def test_a_damaged_parquet_page_names_its_file(read_log, tmp_path, compression):
    rows = pa.table({"user_id": [f"u{n % 300}" for n in range(3000)], "item_id": range(3000)})
    (tmp_path / "log").mkdir()
    for name in ("first", "second"):
        pq.write_table(rows, tmp_path / f"log/{name}.parquet", compression=compression)
    second = tmp_path / "log/second.parquet"
    with second.open("r+b") as file:
        file.seek(pq.read_metadata(second).row_group(0).column(0).data_page_offset)
        file.write(random.Random(compression).randbytes(60))

    with pytest.raises(InputError, match=r"^second.parquet could not be read.*Export it again"):
        read_log(tmp_path / "log")
