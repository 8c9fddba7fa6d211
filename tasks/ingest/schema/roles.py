"""Find what each column is for, from its name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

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
        return next(self._by_tier(columns), [])

    def all_fitting(self, columns: Sequence[str]) -> list[str]:
        """Return the columns that fit any tier, surest first."""
        tiers = self._by_tier(columns)
        return list(dict.fromkeys(name for names in tiers for name in sorted(names)))

    def _by_tier(self, columns: Sequence[str]) -> Iterator[list[str]]:
        spelled = [(name, words(name)) for name in columns]
        for tier in self.tiers:
            pattern = re.compile(tier.replace("_", "_?"))
            if found := [name for name, each in spelled if pattern.fullmatch(each)]:
                yield found


_KEY = "_(id|key|code|no|nr|number|uuid)"
# What systems put before a name: the table or the object that the column came from.
_IN = "((line|items?|products?|variant|orders?|event|properties|ecommerce|billing|data|context)_)+"
_ANY_PREFIX = r".+\x5f"
_USERS = (
    "(user|customer|cust|household|member|visitor|client|shopper|buyer|subscriber|reader|listener"
    "|viewer|reviewer|player|patron|student|learner|person|profile)"
)
_ITEMS = "(item|product|prod|article|movie|film|book|track|song|game|video|anime|recipe|sku|stock)"
_OTHER_ITEMS = (
    "(artist|album|content|news|story|post|paper|doc|document|course|listing|job|show|episode"
    "|podcast|title|work|app|business|restaurant|hotel|venue|offer|variant|goods|material|ad)"
)
# The number of a line in its order, and not of the product on it.
_NOT_A_LINE = f"(?!.*(order|line|cart|basket|invoice)_items?{_KEY}$)"
_HAPPENINGS = (
    "(event|transaction|order|purchase|invoice|interaction|rating|review|click|view|visit|sale"
    "|feedback|action|activity)"
)
_TYPE_SUFFIX = re.compile(r":(token|float|int|integer|string|text|bool|date)(_seq)?$", re.I)

USER = Role(
    "user",
    (
        f"{_USERS}_unique_id|unique_{_USERS}_id",
        _USERS + _KEY,
        f"{_USERS}(_name)?|uid|(account|contact){_KEY}",
        f"{_IN}{_USERS}{_KEY}|user_pseudo_id|(anonymous|distinct|full_visitor)_id",
        "session(_id)?|(user_|customer_)?e_mail",
        f"({_IN}|{_USERS}_|contact_)?e_mail(_address)?|{_ANY_PREFIX}{_USERS}{_KEY}",
    ),
    is_required=True,
)
ITEM = Role(
    "item",
    (
        f"{_ITEMS}{_KEY}|((item|product)_)?sku|isbn(_1[03])?|asin",
        f"{_OTHER_ITEMS}{_KEY}|iid|upc|ean|gtin|barcode|parent_asin",
        f"{_ITEMS}|artist|album",
        f"{_NOT_A_LINE}({_IN})?({_ITEMS}s?{_KEY}s?|skus?|isbn|asin)",
        f"{_NOT_A_LINE}{_ANY_PREFIX}(({_ITEMS}|variant){_KEY}|sku|isbn|asin)",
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
        f"{_IN}(quantity|qty)|(quantity|qty)_(ordered|purchased|sold)",
    ),
)
EVENT = Role(
    "event",
    ("(event|action|interaction|behaviou?r)(_type|_name)?", "(feedback|activity)_type"),
)
TIME = Role(
    "time",
    (
        "time_stamp|date_time|ts",
        f"{_HAPPENINGS}_(time_stamp|date_time|date|time|ts)|time_stamp_(ms|utc)"
        "|unix_(review_)?time|(rated|purchased|ordered|viewed|clicked|played|occurred|watched)"
        "_(at|on)|t_dat",
        "date|created(_at|_on)?|(?!.*(update|modif|ship|deliver|birth|load)).*time_stamp",
        "time",
        f"({_HAPPENINGS}s?_)?(created|placed)_(at|on|date|time)(_utc|_gmt)?"
        "|date_(created|placed|ordered|purchased)(_utc|_gmt)?",
        "(processed|paid|completed)_(at|on|date)",
    ),
)
UNIT_PRICE = Role("amount", (f"({_IN})?unit_price", f"({_IN})?((sales?|selling)_)?price"))
AMOUNT = Role(
    "amount",
    (
        "(line_items?|line|row|item)_(total|amount|revenue)|items_item_revenue"
        "|sales?_(value|amount)|extended_price",
        *UNIT_PRICE.tiers,
        "revenue|amount",
    ),
)
ORDER = Role("order", (f"(order|invoice|transaction|basket|receipt)({_KEY}|_name)|invoice",))
STATUS = Role("status", (f"({_IN}|financial_|payment_)?status|order_state",))
UNDONE = Role(
    "status",
    (
        f"({_IN}|is_|was_)?(cancell?ed|refunded|voided|returned)(_at|_on|_date)?"
        "|(cancel|cancell?ation|refund)_date",
    ),
)
ADDED = Role(
    "date added",
    (
        "(added|listed)_(at|on|date)|date_(added|listed)|added",
        "created_(at|on|date)|date_created",
        f"({_ITEMS}_)?(added|listed|listing|created?|creation|launch(ed)?)"
        "_(at|on|date|time|time_stamp|date_time|ts)(_utc|_gmt)?|date_created_gmt"
        "|(date_)?first_(available|listed)(_at|_on|_date)?|(online|available)_since",
    ),
)


@lru_cache(maxsize=2**15)
def words(name: str) -> str:
    """Spell a name in lower case with underscores, and without a suffix that gives its type.

    >>> words("Customer ID"), words("movieId"), words("ISBN-13"), words("item_id:token")
    ('customer_id', 'movie_id', 'isbn_13', 'item_id')
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", _TYPE_SUFFIX.sub("", name))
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
            f"{label}: {listed(found)} could each be the {role.name} column. Choose with {flag}.",
            tries=[{_setting_of(flag): name} for name in found],
        )
    if not found and role.is_required:
        raise InputError(
            f"{label}: none of the columns {listed(columns)} is a usual name for the {role.name} "
            f"id. Name it with {flag}. A file without a header needs its columns named, as with "
            f"--{'items' if role is CATALOGUE_ID else 'interactions'}-header.",
            tries=[{_setting_of(flag): name} for name in _likely_ids(role, columns)],
        )
    return found[0] if found else None


def looks_like_id(name: str) -> bool:
    return bool(re.search(r"(id|_key|_code|_no|_nr|_number|_hash|mail)s?$", words(name)))


def _likely_ids(role: Role, columns: Sequence[str]) -> list[str]:
    """Return a few of the columns that no other role's name claims."""
    others = (USER, ITEM, RATING, COUNT, EVENT, TIME, AMOUNT, ORDER)
    claimed = {
        name for other in others if other.name != role.name for name in other.fitting(columns)
    }
    free = [name for name in columns if name not in claimed]
    return (list(filter(looks_like_id, free)) or free)[:4]


def _setting_of(flag: str) -> str:
    return flag.removeprefix("--").replace("-", "_")


def listed(values: Sequence[object], most: int = 20) -> str:
    """Quote values for a message, short of flooding it."""
    shown = ", ".join(repr(str(value)[:60]) for value in values[:most])
    return shown + (f" and {len(values) - most:,} more" if len(values) > most else "")
