"""Find what each column is for, from its name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from firstlight.tasks.core.errors import InputError

NO_COLUMN = "none"


@dataclass(frozen=True)
class Role:
    """A job that one column can have.

    Attributes:
        tiers: Patterns over `words(name)`, surest first. A later tier counts only where no column
            fits an earlier one.
    """

    name: str
    tiers: tuple[str, ...]
    is_required: bool = False

    def fitting(self, columns: Sequence[str]) -> list[str]:
        for tier in self.tiers:
            pattern = tier.replace("_", "_?")
            if found := [name for name in columns if re.fullmatch(pattern, words(name))]:
                return found
        return []


_KEY = "_(id|key|code|no|nr|number|uuid)"
_USERS = (
    "(user|customer|cust|household|member|visitor|client|shopper|buyer|subscriber|reader|listener"
    "|viewer|reviewer|player|patron|student|learner|person|profile)"
)
_ITEMS = "(item|product|prod|article|movie|film|book|track|song|game|video|anime|recipe|sku|stock)"
_OTHER_ITEMS = (
    "(artist|album|content|news|story|post|paper|doc|document|course|listing|job|show|episode"
    "|podcast|title|work|app|business|restaurant|hotel|venue|offer|variant|goods|material)"
)

USER = Role(
    "user",
    (
        _USERS + _KEY,
        f"{_USERS}(_name)?|uid|(account|contact){_KEY}|customer_unique_id",
        "session(_id)?|e_mail|(user|customer)_e_mail",
    ),
    is_required=True,
)
ITEM = Role(
    "item",
    (
        f"{_ITEMS}{_KEY}|((item|product)_)?sku|isbn(_1[03])?|asin",
        f"{_OTHER_ITEMS}{_KEY}|iid|upc|ean|gtin|barcode|parent_asin",
        f"{_ITEMS}|artist|album",
    ),
    is_required=True,
)
# In a catalogue, a bare `id` is the row's own, and `artist_id` may be an attribute.
CATALOGUE_ID = Role("item", (ITEM.tiers[0], "id", *ITEM.tiers[1:]), is_required=True)
RATING = Role(
    "rating",
    ("rating|stars?", f"({_ITEMS}|user|review|star|my)_(rating|score)|rating_value|score|overall"),
)
COUNT = Role(
    "count",
    (
        "count|quantity|qty",
        "(num_|n_)?(play|listen|view|click|purchase|order|visit)(s|_count)|units|weight"
        "|(order|item|purchase)_(quantity|qty)|(quantity|units)_(sold|ordered)",
    ),
)
EVENT = Role("event", ("(event|action|interaction|behaviou?r)(_type|_name)?",))
TIME = Role(
    "time",
    (
        "time_stamp|date_time|ts",
        "(event|transaction|order|purchase|invoice|interaction|rating|review|click|view|visit|sale)"
        "_(time_stamp|date_time|date|time|ts)|time_stamp_(ms|utc)|unix_(review_)?time"
        "|(rated|purchased|ordered|viewed|clicked|played|occurred|watched)_(at|on)|t_dat",
        "date|created(_at|_on)?|(?!.*(update|modif|ship|deliver|birth|load)).*time_stamp",
        "time",
    ),
)
ADDED = Role(
    "date added",
    (
        "(added|listed)_(at|on|date)|date_(added|listed)|added",
        "created_(at|on|date)|date_created",
    ),
)


def words(name: str) -> str:
    """Spell a name in lower case with underscores.

    >>> words("Customer ID"), words("movieId"), words("ISBN-13")
    ('customer_id', 'movie_id', 'isbn_13')
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    return re.sub(r"[\W_]+", "_", spaced.lower()).strip("_")


def same_named(name: str, columns: Sequence[str]) -> list[str]:
    """Return the columns that have this name: exactly, or else in any case and spacing."""
    if name in columns:
        return [name]
    key = words(name).replace("_", "")
    return [column for column in columns if key and words(column).replace("_", "") == key]


def named_column(name: str, columns: Sequence[str], flag: str, label: str) -> str:
    found = same_named(name, columns)
    if len(found) != 1:
        raise InputError(
            f"{label}: {flag} names {name!r}, but the columns are {listed(columns)}. "
            "Give one of those."
        )
    return found[0]


def find_role(
    role: Role, columns: Sequence[str], chosen: str | None, flag: str, label: str
) -> str | None:
    """Return the column that the user chose, or the only one that fits."""
    if chosen == NO_COLUMN and not role.is_required:
        return None
    if chosen is not None:
        return named_column(chosen, columns, flag, label)
    found = role.fitting(columns)
    if len(found) > 1:
        raise InputError(
            f"{label}: {listed(found)} could each be the {role.name} column. Choose with {flag}."
        )
    if not found and role.is_required:
        raise InputError(
            f"{label}: none of the columns {listed(columns)} is a usual name for the {role.name} "
            f"id. Name it with {flag}. A file without a header needs its columns named, as with "
            f"--{'items' if role is CATALOGUE_ID else 'interactions'}-header."
        )
    return found[0] if found else None


def listed(values: Sequence[object], most: int = 20) -> str:
    """Quote values for a message, short of flooding it."""
    shown = ", ".join(repr(str(value)[:60]) for value in values[:most])
    return shown + (f" and {len(values) - most:,} more" if len(values) > most else "")
