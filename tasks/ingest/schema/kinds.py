"""Tell what kind of attribute a catalogue column is, from its name and its known items' cells."""

import re
from dataclasses import dataclass, replace

from firstlight.sql import literal, read_sql
from firstlight.tasks.core.dataset import Kind
from firstlight.tasks.ingest.schema.roles import words
from firstlight.tasks.ingest.schema.spellings import Column, as_numbers, as_times
from firstlight.tasks.ingest.settings import SpellingSettings

# A column is of a kind if this share of its cells are. The others are reported.
_NEARLY_ALL = 0.9
# With fewer items, every column looks unique.
_ENOUGH_TO_TELL = 20
# A list whose values are longer than this on average holds sentences.
_LONGEST_LABEL_BYTES = 50

_CODE = (
    r"(.*_)?(id|code|key|no|nr|uuid|guid|sku|isbn_?\d*|asin|ean|upc|gtin|barcode"
    r"|zip|zipcode|postcode)"
)
_JOINED_CODE = (
    r"(brand|category|store|shop|group|class|dept|genre|author|artist|seller|tag)(id|code)"
)
_NUMBERED = r"(.*_)?(type|group|department|section|class|category|brand|store|model|part)_number"
_LIST = (
    r"(.*_)?(genres?|tags?|keywords?|categories|labels|topics|subjects|themes|cast|actors|authors"
    r"|artists|directors|writers|ingredients|colou?rs|materials|languages|countries|platforms"
    r"|shelves|moods|styles|ids|codes)(_list|_names)?"
)
_CATEGORY = (
    r"(.*_)?(brand|author|artist|album|band|director|writer|composer|creator|publisher|label|studio"
    r"|developer|manufacturer|maker|vendor|seller|supplier|store|department|dept|aisle|section"
    r"|(sub)?category|class|type|group|series|collection|colou?r|country|city|language|journal)"
    r"(_name|_\d)?"
)
TITLE = (
    r"((item|product|prod|movie|film|book|track|song|article|game|display)_?)?(title|name)|headline"
)
_PROSE = (
    r"(.*_)?(title|subtitle|headline|description|desc|abstract|summary|synopsis|overview|plot|text"
    r"|body|blurb|tagline|lyrics|bio|review|details|notes)"
)
_DATE = r"(.*_)?(date|timestamp|datetime|at|released|published|added|created)|date_.*"
_ROW_NUMBER = r"unnamed_\d+|index_level_\d+"


@dataclass(frozen=True)
class Verdict:
    """A column's kind, or None, and any reason that the user should hear.

    Attributes:
        separator: A pattern for what separates a list's values in a cell of text.
    """

    kind: Kind | None
    reason: str = ""
    separator: str = "[|;,]"


@dataclass(frozen=True)
class Profile:
    """The row of text_profile.sql. Shares are of the filled cells."""

    n_filled: int
    n_distinct: int
    mean_words: float
    flag_share: float
    digit_share: float
    bracket_share: float
    link_share: float
    vector_share: float
    bar_share: float
    semicolon_share: float
    path_share: float
    comma_share: float

    @property
    def distinct_share(self) -> float:
        return self.n_distinct / self.n_filled

    @property
    def separators(self) -> dict[str, float]:
        """The separators that occur, surest first, and the share of cells that have each."""
        shares = (self.bar_share, self.semicolon_share, self.path_share, self.comma_share)
        found = zip(("|", ";", " > ", ","), shares, strict=True)
        return {separator: share for separator, share in found if share}


_EMPTY = Verdict(None, "no known item has a value")
_UNIQUE = Verdict(None, "it holds a unique code for each item")


def is_named(name: str, *patterns: str) -> bool:
    return any(re.fullmatch(pattern, words(name)) for pattern in patterns)


def holds_codes(name: str) -> bool:
    return _is_code(name) or is_named(name, r"(.*_)?(ids|codes)")


def infer_kind(name: str, known: Column, settings: SpellingSettings) -> Verdict:
    if is_named(name, _ROW_NUMBER):
        return Verdict(None, "it has no name")
    if known.is_list:
        return _kind_of_lists(name, known)
    if known.sql_type == "VARCHAR":
        return _kind_of_text(name, known, Profile(*known.evidence("text_profile")), settings)

    value = f"finite({known.cell}::double)" if known.is_numeric else known.cell
    is_flag = f"bool_and({value} in (0, 1))" if known.is_numeric else "false"
    n_filled, n_distinct, are_flags = known.aggregate(
        f"count({value}), count(distinct {known.cell}), {is_flag}"
    )
    if not n_filled:
        return _EMPTY
    if known.is_temporal:
        return Verdict("date")
    if _is_code(name):
        return _UNIQUE if _is_unique(n_distinct, n_filled) else Verdict("category")
    if are_flags or known.sql_type == "BOOLEAN":
        return Verdict("flag")
    if not known.is_numeric:
        return Verdict("category")
    is_date = is_named(name, _DATE) and as_times(known, settings).is_plausible
    return Verdict("date" if is_date else "number")


def list_verdict(known: Column) -> Verdict:
    """Treat a column as lists, cut at the surest separator that its known cells have."""
    if known.sql_type == "VARCHAR":
        for separator in Profile(*known.evidence("text_profile")).separators:
            return Verdict("list", separator=re.escape(separator))
    return Verdict("list")


def _kind_of_lists(name: str, known: Column) -> Verdict:
    shortest, longest = known.aggregate(
        f"min(nullif(len({known.cell}), 0)), max(len({known.cell}))"
    )
    if not longest:
        return _EMPTY
    element = replace(known, sql_type=known.sql_type[: known.sql_type.rindex("[")])
    if element.is_numeric and not is_named(name, _LIST):
        is_whole = "INT" in element.sql_type
        if not is_whole or shortest == longest >= 8:
            return Verdict("vector")
    if element.sql_type == "VARCHAR":
        (n_bytes,) = known.aggregate(f"avg(strlen({known.cell}[1]))")
        if is_named(name, _PROSE) or (n_bytes or 0) > _LONGEST_LABEL_BYTES:
            return Verdict("text")
    return Verdict("list")


def _kind_of_text(
    name: str, known: Column, profile: Profile, settings: SpellingSettings
) -> Verdict:
    if not profile.n_filled:
        return _EMPTY
    if profile.link_share >= _NEARLY_ALL:
        return Verdict(None, "it holds links")
    if is_named(name, TITLE):
        return Verdict("text")
    return (
        _vector_kind(name, known, profile)
        or _scalar_kind(name, known, profile, settings)
        or _list_kind(name, known, profile)
        or _worded_kind(name, profile)
    )


def _vector_kind(name: str, known: Column, profile: Profile) -> Verdict | None:
    if profile.vector_share < _NEARLY_ALL or is_named(name, _LIST):
        return None
    # 1,200.50 also looks like two numbers.
    start = f"left({known.cell}, 40)"
    (n_numbers,) = known.aggregate(f"count(coalesce(point_number({start}), comma_number({start})))")
    return Verdict("vector") if n_numbers < profile.n_filled / 2 else None


def _list_kind(name: str, known: Column, profile: Profile) -> Verdict | None:
    if is_named(name, _PROSE):
        return None
    if profile.bracket_share >= _NEARLY_ALL:
        return Verdict("list")
    if is_named(name, _LIST):
        is_loose_words = profile.mean_words >= 3 and profile.distinct_share > 0.5
        return Verdict("text") if is_loose_words and not profile.separators else list_verdict(known)
    separator = _list_separator(name, known, profile)
    return Verdict("list", separator=re.escape(separator)) if separator else None


def _worded_kind(name: str, profile: Profile) -> Verdict:
    """Tell wording, whose words matter, from labels, which matter whole."""
    if profile.mean_words >= 8:
        return Verdict("text")
    if is_named(name, _PROSE):
        # A few hundred "descriptions" shared by thousands of products are really categories.
        return Verdict("text" if profile.distinct_share > 0.1 else "category")
    if _is_code(name) or (profile.mean_words < 1.1 and profile.digit_share >= _NEARLY_ALL):
        return _UNIQUE if _is_unique(profile.n_distinct, profile.n_filled) else Verdict("category")
    is_worded = profile.mean_words >= (2 if profile.n_filled >= _ENOUGH_TO_TELL else 4)
    is_text = is_worded and profile.distinct_share > 0.7 and not is_named(name, _CATEGORY)
    return Verdict("text" if is_text else "category")


def _scalar_kind(
    name: str, known: Column, profile: Profile, settings: SpellingSettings
) -> Verdict | None:
    """Read flags, numbers and dates. One stray cell, or a tenth, does not change the kind."""
    n_needed = (
        profile.n_filled - max(profile.n_filled * (1 - _NEARLY_ALL), profile.n_filled > 2) - 1e-6
    )
    if holds_codes(name) or (is_named(name, _LIST) and profile.separators):
        return None
    if profile.flag_share > 1 - 1e-9:
        return Verdict("flag")
    if profile.digit_share <= 0.5 or profile.mean_words > 6:
        return None
    numbers = as_numbers(known, settings)
    (n_numbers,) = known.aggregate(f"count({numbers.sql})")
    is_number = numbers.is_plausible and n_numbers >= n_needed
    if not is_number or is_named(name, _DATE):
        times = as_times(known, settings)
        (n_times,) = known.aggregate(f"count({times.sql})")
        if times.is_plausible and n_times >= (n_needed / 2 if times.doubt else n_needed):
            return Verdict("date")
    if is_number:
        return Verdict("number")
    if n_numbers > profile.n_filled / 2 and not _list_separator(name, known, profile):
        return Verdict("category", "it mixes numbers with words, or several units")
    return None


def _list_separator(name: str, known: Column, profile: Profile) -> str | None:
    """Find a separator whose pieces are short, and recur in other combinations."""
    for separator, share in profile.separators.items():
        if share < (0.05 if separator == "," else 0.01):
            continue
        query = read_sql(
            "ingest/piece_profile",
            cell=known.cell,
            relation=known.relation,
            separator=literal(separator),
        )
        mean_words, shared_share, pair_share = known.db.sql(query).fetchall()[0]
        if mean_words > (2.5 if separator == "," else 4):
            continue
        if separator != ",":
            return separator
        # "Woolf, Virginia" is one author.
        is_inverted_name = is_named(name, _CATEGORY) and pair_share > 0.8 and share > 0.8
        if shared_share >= 0.5 and not is_inverted_name:
            return separator
    return None


def _is_code(name: str) -> bool:
    return is_named(name, _CODE, _JOINED_CODE, _NUMBERED)


def _is_unique(n_distinct: int, n_filled: int) -> bool:
    return n_filled >= _ENOUGH_TO_TELL and n_distinct > 0.98 * n_filled
