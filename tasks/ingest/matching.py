"""Join the log to a table by their ids: find the column that matches, and refuse a poor match."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.schema import roles
from firstlight.tasks.ingest.schema.cells import Columns, as_ids, is_text
from firstlight.tasks.ingest.schema.layout import Noun
from firstlight.tasks.ingest.schema.names import ROW_NUMBER, is_code, is_named
from firstlight.tasks.ingest.schema.variants import may_name_products

# A column that its name points to is the id if it matches this share of what the best one does.
_AS_GOOD = 0.9
# More of the log than this, in another spelling, would make launches of items that have sold.
_MOST_RESPELLED_SHARE = 0.01


@dataclass(frozen=True)
class LogIds:
    """The log's distinct ids of items or of users, and the name of their column."""

    noun: Noun
    column: str
    ids: pa.Array

    @property
    def role(self) -> roles.Role:
        return roles.CATALOGUE_ID if self.noun == "item" else roles.USER

    @property
    def setting(self) -> str:
        return "id_column" if self.noun == "item" else "users_id_column"

    @property
    def flag(self) -> str:
        return "--" + self.setting.replace("_", "-")

    def named(self, names: list[str]) -> list[str]:
        """Return the columns that their names make likeliest to hold these ids."""
        found = roles.same_named(self.column, names) or self.role.fitting(names)
        return found or roles.same_named("id", names)

    def share_in(self, cells: pa.Array) -> float:
        return float(pc.mean(pc.is_in(self.ids, as_ids(cells))).as_py())


def find_id_column(columns: Columns, log: LogIds, label: str) -> str:
    """Take the column that names point to, unless another clearly matches the log better."""
    named = log.named(list(columns))
    shares = {name: log.share_in(columns[name]) for name in named}
    if max(shares.values(), default=0) < _AS_GOOD:
        others = (name for name, cells in columns.items() if _may_be_id(name, cells, log))
        shares |= {name: log.share_in(columns[name]) for name in others if name not in shares}
    best = max(shares.values(), default=0)
    if not best and len(named) != 1:
        return str(roles.find_role(log.role, list(columns), None, log.flag, label))
    good = [name for name, share in shares.items() if share >= _AS_GOOD * best]
    good = log.named(good) or good
    # A few ids of any two numberings coincide, and a catalogue may lack a few of the log's.
    rivals = (
        [name for name in named if shares[name] >= best / 2] if set(good).isdisjoint(named) else []
    )
    if best < 0.5 and len(named) == 1:
        return named[0]
    first = as_ids(columns[good[0]])
    rivals += [name for name in good[1:] if not as_ids(columns[name]).equals(first)]
    if rivals:
        names = sorted([good[0], *rivals], key=lambda name: -shares[name])
        held = ", and ".join(f"{name!r} holds {shares[name]:.0%}" for name in names[:5])
        raise InputError(
            f"{label}: of the log's {log.noun} ids, {held}. Choose the id with {log.flag}.",
            tries=[{log.setting: name} for name in names[:5]],
        )
    return good[0]


def _may_be_id(name: str, cells: pa.Array, log: LogIds) -> bool:
    """Row numbers, prices and brand codes hold small numbers too, so they match by chance."""
    if (log.named([name]) and (is_code(name) or roles.looks_like_id(name))) or may_name_products(
        name
    ):
        return True
    if pa.types.is_nested(cells.type) or is_named(name, ROW_NUMBER):
        return False
    if not is_code(name):
        if not is_text(cells) or (pc.mean(pc.binary_length(cells)).as_py() or 0) > 200:
            return False
        if (pc.mean(pc.match_substring_regex(cells, r"^[\d.,-]+$")).as_py() or 0) > 0.5:
            return False
    return bool(pc.count_distinct(cells).as_py() >= 0.9 * pc.count(cells).as_py() > 0)


def check_match(
    log_ids: pa.Array,
    user_counts: np.ndarray,
    ids: pa.Array,
    rows: np.ndarray,
    label: str,
    most_share: float,
) -> None:
    """Stop where much of the log misses the catalogue.

    Args:
        user_counts, rows: For each of the log's items, its users, and its row in `ids` or -1.
    """
    strays = np.flatnonzero((rows < 0) & (user_counts > 0))
    if not len(strays):
        return
    strays = strays[np.argsort(-user_counts[strays], kind="stable")]
    share = user_counts[strays].sum() / user_counts.sum()
    unmatched = ids.filter(~np.isin(np.arange(len(ids)), rows))
    twins = (
        pc.index_in(_loosely(log_ids.take(strays)), _loosely(unmatched)).fill_null(-1).to_numpy()
    )
    examples, others = log_ids.take(strays), unmatched if len(unmatched) else ids
    if user_counts[strays[twins >= 0]].sum() > _MOST_RESPELLED_SHARE * user_counts.sum():
        examples, others = examples.filter(twins >= 0), unmatched.take(twins[twins >= 0])
        problem = f"The log and {label} write some item ids differently"
        leave = " If those are different items, pass --max-unmatched-share 1."
    elif share == 1:
        problem, leave = f"The log and {label} have no item id in common", ""
    elif share > most_share:
        problem = f"{share:.0%} of the log's interactions are with items that {label} lacks"
        leave = f" If those items are gone, raise --max-unmatched-share (now {most_share:g})."
    else:
        return
    if most_share < 1 or share == 1:
        raise InputError(
            f"{problem}. The log has {roles.listed(examples[:3].to_pylist())}, and the catalogue "
            f"has {roles.listed(others[:3].to_pylist())}. Export the ids alike, or choose the "
            f"columns with --item-column and --id-column.{leave}"
        )


def _loosely(ids: pa.Array) -> pa.Array:
    """Drop what spreadsheets and casts change: case, leading zeros, quotes and grouped digits."""
    bare = pc.replace_substring_regex(pc.utf8_lower(ids), r"""^[='"]*0*|["']$|[\s,]""", "")
    return bare.cast(pa.string())
