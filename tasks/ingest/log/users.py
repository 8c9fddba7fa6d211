"""Tell the people in a log from its guests, and from ids that stand for one order each."""

import re

import duckdb
import numpy as np
import pyarrow as pa

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.summary import Summary
from firstlight.tasks.ingest.coding import BLANK
from firstlight.tasks.ingest.readers.scanning import Scan
from firstlight.tasks.ingest.readers.tables import Table
from firstlight.tasks.ingest.records import Log
from firstlight.tasks.ingest.schema import roles
from firstlight.tasks.ingest.settings import LogSettings

_GUEST_WORDS = (
    r"(?i)(guest|anon(ymous)?|walk.?in)(.?(user|customer))?|undefined|nil|\[deleted\]"
    r"|not.?logged.?in|0{8}(-0{4}){3}-0{12}"
)
_PLACEHOLDERS = re.compile(r"-1|0+|9{4,}")
_MOST_CROWDS, _FEWEST_OTHERS, _CROWD_SHARE = 5, 10, 0.05
_FEWEST_USERS = 20


def blank_guests(db: duckdb.DuckDBPyConnection, scan: Scan, settings: LogSettings) -> list[str]:
    """Make BLANK the users whose id says that they are nobody. Return those ids."""
    db.register("ids", scan.users.append_column("position", pa.array(np.arange(len(scan.users)))))
    value: str | list[str]
    if settings.guest_ids:
        condition, value = "id in (select unnest(?))", list(settings.guest_ids)
        value = [] if value == [roles.NO_COLUMN] else value
    else:
        condition, value = "is_missing(id) or regexp_full_match(id, ?)", _GUEST_WORDS
    found = db.execute(f"select position, id from ids where {condition} order by id", [value])
    guests = dict(found.fetchall())
    for chunk in scan.chunks if guests else ():
        chunk["user"][np.isin(chunk["user"], list(guests))] = BLANK
    return list(guests.values())


def without_crowds(log: Log, summary: Summary) -> Log:
    """Leave out the few ids that hold many people's rows, as a shared till's or a guest's does.

    Real customers can be very heavy, but they thin out gradually. A crowd stands far clear of the
    next heaviest, has more items than they do, and holds a twentieth of the log or more.
    """
    sizes = np.diff(log.indptr)
    most = min(_MOST_CROWDS, len(sizes) - _FEWEST_OTHERS)
    if most < 1:
        return log
    heaviest = np.argsort(-sizes, kind="stable")[: most + 1]
    heavy = [user for user in heaviest[:most] if sizes[user] >= _CROWD_SHARE * log.indptr[-1]]

    def count_items(user: int) -> int:
        return len(np.unique(log.item_codes[log.indptr[user] : log.indptr[user + 1]]))

    def towers(user: int, over: int) -> bool:
        n_items = count_items(user)
        is_placeholder = _PLACEHOLDERS.fullmatch(log.users["user_id"][user].as_py())
        has_everything = n_items >= max(0.9 * log.items.num_rows, 20)
        factor = 2.5 if is_placeholder or has_everything else 6
        return bool(sizes[user] >= factor * sizes[over] and n_items >= max(count_items(over), 10))

    for count in range(len(heavy), 0, -1):
        if all(towers(user, heaviest[count]) for user in heavy[:count]):
            crowds = heavy[:count]
            summary.count(
                "crowd_rows",
                sizes[crowds].sum(),
                f"rows of {roles.listed(log.users['user_id'].take(crowds).to_pylist())} were left "
                "out, as far too many for one person (--guest-ids none keeps them).",
            )
            return log.where(np.repeat(~np.isin(np.arange(len(sizes)), crowds), sizes))
    return log


def better_user_column(
    table: Table, columns: dict[str, str], log: Log | None, n_guest_rows: int
) -> str | None:
    """Where the user column is mostly blank, or nobody ever returns, look for one that is not so.

    Args:
        log: What that column gave, or None if it gave nothing.
    """
    n_rows = len(log.item_codes) if log else 0
    is_blank = n_guest_rows > n_rows
    if not is_blank and (log is None or not _nobody_returns(log)):
        return None
    current = columns["user"]
    unused = [name for name in table.columns if name not in columns.values()]
    # Different people share a name.
    named = [name for name in roles.USER.all_fitting(unused) if "name" not in roles.words(name)]
    has_one_row_each = log is not None and n_rows == log.users.num_rows >= _FEWEST_USERS
    others = [name for name in unused if has_one_row_each and roles.looks_like_id(name)]
    if not (rivals := list(dict.fromkeys(named + others))[:10]):
        return None

    peeked = table.peek([current, *rivals])
    own = peeked[current].text
    better = []
    for name in rivals:
        cell = f"case when not is_missing({peeked[name].text}) then {peeked[name].text} end"
        n_filled, n_values, n_own, n_pairs = peeked[name].aggregate(
            f"count({cell}), count(distinct {cell}), count(distinct {own}), "
            f"count(distinct ({own}, {cell})) filter ({own} is not null)"
        )
        # A person has several of the ids that stand for an order, but not a fiftieth of them all.
        gathers = n_pairs <= 1.01 * n_own and max(1, n_own / 50) < n_values < 0.99 * n_own
        if n_filled > 2 * n_rows if is_blank else n_filled >= n_rows and gathers:
            better.append(name)
    if not better:
        return None
    if better[0] in named and not (is_blank and n_rows):
        return better[0]
    cause = "is blank in most rows" if is_blank else "has one row for each value"
    raise InputError(
        f"{table.source.label}: the user column {current!r} {cause}, but {roles.listed(better)} "
        f"could tell people apart. Choose with --user-column {better[0]!r}, or keep it with "
        f"--user-column {current!r}.",
        tries=[{"user_column": name} for name in [*better, current]],
    )


def _nobody_returns(log: Log) -> bool:
    """Tell whether nearly every user's rows have one time or, without times, are one row."""
    firsts = log.indptr[:-1]
    if log.times is None:
        return bool(np.mean(np.diff(log.indptr) == 1) >= 0.99)
    # Most logs are settled by two rows of each user.
    if np.mean(log.times[firsts] == log.times[log.indptr[1:] - 1]) < 0.99:
        return False
    is_once = np.minimum.reduceat(log.times, firsts) == np.maximum.reduceat(log.times, firsts)
    return bool(is_once.mean() >= 0.99)
