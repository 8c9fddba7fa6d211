"""A shop so small that every published figure can be worked out by hand.

Horror items share nothing with comedies, so under im-ibcf a new item's score is the user's mean
rating of the known items of its genre.
"""

import duckdb
import pandas as pd

from firstlight.flows.results import publish_results
from firstlight.flows.runtime.workspace import locked_workspace
from firstlight.flows.settings import Settings

HTML_TITLE = "</script><img src=x onerror=alert(1)> & Ghost"
FORMULA_TITLE = '=HYPERLINK("x") Prank'

ITEMS = pd.DataFrame(
    [
        ("h1", "Crypt", "horror", "Owl", True),
        ("h2", "Fog", "horror", "Owl", True),
        ("h3", "<b>Howl</b>", "horror", "Owl", True),
        ("c1", "Jest", "comedy", "Lark", True),
        ("c2", "Romp", "comedy", "Lark", True),
        ("c3", "Farce", "comedy", "Lark", True),
        ("new-h", HTML_TITLE, "horror", "Owl", True),
        ("new-c", FORMULA_TITLE, "comedy", "Lark", True),
        ("gone", "Séance", "horror", "Owl", False),
        ("blank", "Untitled", None, None, True),
    ],
    columns=["item_id", "title", "genre", "brand", "in_stock"],
)
RATINGS = {
    "u1": {"h1": 5, "h2": 5, "h3": 5},
    "u2": {"h1": 5, "h2": 4, "h3": 3},
    "u3": {"c1": 5, "c2": 4, "c3": 3},
    "u4": {"c1": 3, "c2": 3, "c3": 3},
    "u5": {"h1": 1, "c1": 5},
}
SETTINGS = {
    "method": "im-ibcf",
    "use_columns": ["genre", "brand"],
    "eligible": "in_stock",
    "min_group_size": 2,
}


def log_of(ratings):
    rows = [(user, *rated) for user, each in ratings.items() for rated in each.items()]
    log = pd.DataFrame(rows, columns=["user_id", "item_id", "rating"])
    return log.assign(timestamp=pd.date_range("2025-01-01", periods=len(log)))


def publish(folder, ratings=RATINGS, items=ITEMS, **changed):
    """Run the shop into `folder`/out, and return the folder of published files."""
    inputs = {"interactions": folder / "log.parquet", "items": folder / "items.parquet"}
    log_of(ratings).to_parquet(inputs["interactions"])
    items.to_parquet(inputs["items"])
    settings = Settings(**{"out": folder / "out", **inputs, **SETTINGS, **changed})
    with locked_workspace(settings, "run") as workspace:
        return publish_results(workspace).folder


def rows(folder, sql):
    with duckdb.connect(folder / "firstlight.duckdb", read_only=True) as connection:
        return connection.execute(sql).fetchall()
