"""Make a catalogue of the columns of a log that describe its items, such as a title or a brand."""

import re
from pathlib import Path

import numpy as np

from firstlight.sql import identifier, read_sql
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.summary import read_summary, write_summary
from firstlight.tasks.ingest.readers.sources import Source
from firstlight.tasks.ingest.readers.tables import Table
from firstlight.tasks.ingest.records import Log
from firstlight.tasks.ingest.schema.roles import UNIT_PRICE

# How far two buyers of an item must agree on a column, from 0 for chance to 1 for always. A price
# changes now and then, so it scores well below a title.
_LEAST_AGREEMENT = 0.4
_FILE = "products.parquet"
_PREFIX = re.compile(r"^(line[ _]?items?[ _]|.*\.)(?=\w)", re.IGNORECASE)


def products_source(folder: Path) -> Source:
    """Describe what `write_products` wrote. Its flag is the log's, which marks where it is from."""
    saved = read_summary(folder)
    label, path = saved["label"], folder / _FILE
    return Source(
        "interactions", label, (path,), (label,), ("parquet",), separator=saved["separator"]
    )


def write_products(table: Table, columns: dict[str, str], log: Log, folder: Path) -> None:
    """Write a row for each item that a user has, with its commonest value in each such column."""
    item_ids = log.items.filter(np.bincount(log.item_codes, minlength=len(log.items)) > 0)
    db, user, item = table.db, columns["user"], columns["item"]
    used = set(columns.values()) - set(UNIT_PRICE.fitting([columns.get("amount", "")]))
    others = [name for name in table.columns if name not in used]
    found = []
    if others:
        peeked = table.peek([user, item, *others])
        cells = ", ".join(f"{peeked[name].text} as c{n}" for n, name in enumerate(others))
        ids = {"user": peeked[user].text, "item": peeked[item].text}
        db.register("item_ids", item_ids)
        db.execute(read_sql("ingest/item_values", cells=cells, lines=peeked[user].relation, **ids))
        agreeing = db.execute(read_sql("ingest/product_columns"), [_LEAST_AGREEMENT]).fetchall()
        found = sorted(int(alias[1:]) for (alias,) in agreeing)
    if not found:
        raise InputError(
            f"The catalogue is missing, and no column of {table.source.label} describes its items, "
            "as a title or a brand would. Name the catalogue with --items or --attributes."
        )

    def short(name: str) -> str:
        bare = _PREFIX.sub("", name)
        return name if sum(_PREFIX.sub("", each) == bare for each in [item, *others]) > 1 else bare

    values = ", ".join(
        f"arg_min(value, (-user_count, value)) filter (name = 'c{n}') "
        f"as {identifier(short(others[n]))}"
        for n in found
    )
    db.sql(
        f"select item_id as {identifier(item)}, {values} "
        "from item_ids left join item_values using (item_id) group by item_id order by 1"
    ).write_parquet(str(folder / _FILE))
    label = f"{table.source.label} (its product columns)"
    write_summary(folder, {}, label=label, separator=table.parts[0].separator)
