"""Where the inputs are, how to read them, and which items count as new."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from firstlight.tasks.core.settings import Location, Query, Seeded, StageSettings, anchored_at

MOVIELENS_NAMES = ("100k", "1m", "latest-small", "25m", "32m")

DateOrder = Literal["day-first", "month-first"]
DecimalMark = Literal["point", "comma"]
ChosenKind = Literal["category", "list", "flag", "number", "date", "text", "vector", "ignore"]


class SourceSettings(StageSettings, frozen=True):
    interactions: Location | None = Field(
        None, description="The log: a file, glob, folder, database file, s3:// or PostgreSQL URL."
    )
    items: Location | None = Field(None, description="The catalogue, in any of the same forms.")
    attributes: list[Location] = Field(
        [], description="A long table of item and value, such as tags. Repeatable."
    )
    users: Location | None = Field(
        None, description="A table with a row for each user, in any of the same forms."
    )
    movielens: Location | None = Field(
        None, description=f"A MovieLens folder, or a set to download: {', '.join(MOVIELENS_NAMES)}."
    )
    interactions_table: str | None = Field(None, description="The log's table or sheet.")
    interactions_query: Query | None = Field(None, description="SQL that selects the log.")
    items_table: str | None = Field(None, description="The catalogue's table or sheet.")
    items_query: Query | None = Field(None, description="SQL that selects the catalogue.")
    users_table: str | None = Field(None, description="The users' table or sheet.")
    users_query: Query | None = Field(None, description="SQL that selects the users.")
    interactions_header: str | None = Field(
        None, description="Column names, joined by commas, for a log that has no header."
    )
    items_header: str | None = Field(None, description="The same for the catalogue.")
    attributes_header: str | None = Field(None, description="The same for long tables.")
    users_header: str | None = Field(None, description="The same for the users.")
    encoding: str = Field("utf-8", description="Encoding of text files, such as cp1252 or utf-16.")

    def absolute_locations(self, folder: Path) -> dict[str, Any]:
        """Return the settings that hold paths, with relative ones anchored at `folder`."""
        is_download = self.movielens in MOVIELENS_NAMES
        return {
            "interactions": anchored_at(folder, self.interactions),
            "items": anchored_at(folder, self.items),
            "users": anchored_at(folder, self.users),
            "attributes": [anchored_at(folder, location) for location in self.attributes],
            "movielens": self.movielens if is_download else anchored_at(folder, self.movielens),
        }


class SpellingSettings(StageSettings, frozen=True):
    date_order: DateOrder | None = Field(
        None, description="How to read 01/02/2024, where the column does not show it."
    )
    decimal_mark: DecimalMark | None = Field(
        None, description="How to read 1,234 and 1.234, where the column does not show it."
    )


class FileSettings(Seeded, frozen=True):
    quotes: bool = Field(True, description="Whether double quotes enclose cells in text files.")
    max_reject_share: float = Field(
        0, ge=0, lt=1, description="Share of an input's rows that may be set aside as malformed."
    )


class LogSettings(FileSettings, SpellingSettings, frozen=True):
    user_column: str | None = Field(None, description="The log's user id. Default: by name.")
    item_column: str | None = Field(None, description="The log's item id. Default: by name.")
    rating_column: str | None = Field(None, description="The log's rating, or 'none'.")
    count_column: str | None = Field(None, description="The log's count or quantity, or 'none'.")
    time_column: str | None = Field(None, description="The log's date or time, or 'none'.")
    event_column: str | None = Field(None, description="The log's event type, or 'none'.")
    click_column: str | None = Field(
        None, description="The log's yes or no, such as whether an advert was clicked, or 'none'."
    )
    amount_column: str | None = Field(
        None, description="The log's money, as a line's total or a unit price, or 'none'."
    )
    order_column: str | None = Field(
        None, description="The log's order id, which ties an order's lines together, or 'none'."
    )
    status_column: str | None = Field(
        None, description="The log's column that marks cancelled and refunded orders, or 'none'."
    )
    guest_ids: list[str] = Field(
        [],
        description="User ids that stand for many people, or 'none'. Default: by name and size.",
    )
    event_weights: dict[str, Annotated[float, Field(ge=-1e6, le=1e6)]] = Field(
        {}, description="A weight for each event type. Events of weight 0 are left out."
    )


class CatalogueSettings(FileSettings, SpellingSettings, frozen=True):
    id_column: str | None = Field(
        None, description="The catalogue's item id. Default: by its values."
    )
    parent_column: str | None = Field(
        None, description="What ties a variant to its product, or 'none'. Default: by name."
    )
    value_columns: list[str] = Field(
        [], description="The columns to take from long tables that have several."
    )


class UserSettings(FileSettings, SpellingSettings, frozen=True):
    users_id_column: str | None = Field(
        None, description="The user id in --users. Default: by its values."
    )
    user_kinds: dict[str, ChosenKind] = Field(
        {}, description="Kinds for the columns of --users, in place of the inferred ones."
    )


class RatingSettings(StageSettings, frozen=True):
    like_from: float | None = Field(
        None,
        allow_inf_nan=False,
        description="Lowest rating that counts as a like. Default: the middle of the scale.",
    )
    top_rating: float | None = Field(
        None, gt=0, le=1e6, description="Top of the rating scale. Default: from the ratings."
    )
    zero_rating: Literal["unrated", "lowest"] | None = Field(
        None, description="What a rating of 0 means. Default: from how common it is."
    )


class ColumnSettings(SpellingSettings, frozen=True):
    kinds: dict[str, ChosenKind] = Field(
        {}, description="Kinds for catalogue columns, in place of the inferred ones."
    )
    use_columns: list[str] = Field(
        [], description="The only catalogue columns that models may use. Default: all."
    )
    label_column: list[str] = Field(
        [], description="A column to call items by. Repeatable. Default: the title."
    )


class SeparationSettings(RatingSettings, ColumnSettings, frozen=True):
    added_column: str | None = Field(
        None, description="The catalogue's date added, or 'none'. Default: by name."
    )
    new_days: float = Field(
        30, ge=0, le=36_500, description="Days that an item stays new after its date added."
    )
    new_until: int | None = Field(
        None, ge=1, description="Keep an item new until this many users have interacted with it."
    )
    first_sale_days: float | None = Field(
        None,
        gt=0,
        le=36_500,
        description="Take as new the items first sold in this many last days.",
    )
    max_unmatched_share: float = Field(
        0.4, ge=0, le=1, description="Share of the interactions whose item the catalogue may lack."
    )


class HoldOutSettings(Seeded, SeparationSettings, frozen=True):
    hide_by: Literal["auto", "nights", "time", "random"] = Field(
        "auto", description="Replay nights, or hide items. auto: the first that the log allows."
    )
    hidden_share: float = Field(
        0.2, gt=0, lt=1, description="Share of the items, or of the log, that a fold hides."
    )


class IngestSettings(
    SourceSettings, LogSettings, CatalogueSettings, UserSettings, SeparationSettings, frozen=True
):
    """Everything that reading and separating the inputs depends on."""
