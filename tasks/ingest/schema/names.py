"""What a column's name says of its cells. Patterns are over `words(name)`."""

import re
from collections.abc import Iterable
from functools import cache

from firstlight.tasks.ingest.schema.roles import words

_CODE = (
    r"(.*_)?(id|code|key|no|nr|uuid|guid|sku|isbn_?\d*|asin|ean|upc|gtin|barcode"
    r"|zip|zipcode|postcode)"
)
_JOINED_CODE = (
    r"(brand|category|store|shop|group|class|dept|genre|author|artist|seller|tag)(id|code)"
)
_NUMBERED = r"(.*_)?(type|group|department|section|class|category|brand|store|model|part)_number"
LIST = (
    r"(.*_)?(genres?|tags?|keywords?|categories|labels|topics|subjects|themes|cast|actors|authors"
    r"|artists|directors|writers|ingredients|colou?rs|materials|languages|countries|platforms"
    r"|shelves|moods|styles|ids|codes)(_list|_names)?"
)
CATEGORY = (
    r"(.*_)?(brand|author|artist|album|band|director|writer|composer|creator|publisher|label|studio"
    r"|developer|manufacturer|maker|vendor|seller|supplier|store|department|dept|aisle|section"
    r"|(sub)?category|class|type|group|series|collection|colou?r|country|city|language|journal)"
    r"(_name|_\d)?"
)
TITLE = (
    r"((item|product|prod|movie|film|book|track|song|article|game|display)_?)?(title|name)|headline"
)
PROSE = (
    r"(.*_)?(title|subtitle|headline|description|desc|abstract|summary|synopsis|overview|plot|text"
    r"|body|blurb|tagline|lyrics|bio|review|details|notes)(_html)?"
)
DATE = r"(.*_)?(date|timestamp|datetime|at|released|published|added|created)|date_.*"
ROW_NUMBER = r"unnamed_\d+|index_level_\d+"
PATH = r"(.*_)?(categor(y|ies)|taxonomy|breadcrumbs?|product_type)(_(code|path|tree|names?))?"

_TYPE_SUFFIX = r"(?s)(.+):(token|token_seq|float|float_seq)"


def is_named(name: str, *patterns: str) -> bool:
    return _any_of(patterns).fullmatch(words(name)) is not None


@cache
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


def is_code(name: str) -> bool:
    return is_named(name, _CODE, _JOINED_CODE, _NUMBERED)


def holds_codes(name: str) -> bool:
    return is_code(name) or is_named(name, r"(.*_)?(ids|codes)")


def title_column(names: Iterable[str]) -> str | None:
    named = (name for name in names if is_named(name, TITLE))
    return min(named, key=lambda name: ("title" not in name.lower(), name), default=None)


def split_type(name: str) -> tuple[str, str | None]:
    """Part a name from the type that some systems write after it.

    >>> split_type("genre:token_seq"), split_type("g:brand")
    (('genre', 'token_seq'), ('g:brand', None))
    """
    match = re.fullmatch(_TYPE_SUFFIX, name)
    return (match[1], match[2]) if match else (name, None)


def distinct_names(names: Iterable[str]) -> list[str]:
    """Number the names that SQL, which ignores case, could not tell apart."""
    taken: dict[str, str] = {}
    for name in names:
        free, number = name.strip() or "Unnamed: 0", 1
        while free.lower() in taken:
            number += 1
            free = f"{name.strip()}_{number}"
        taken[free.lower()] = free
    return list(taken.values())
