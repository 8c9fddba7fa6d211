"""Hold items out of a data set, and score lists against what users did with them.

A split is a folder of interactions.parquet, items.parquet and truth.parquet. Scoring here shares
no code with the product.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

TOP = 20
HIDDEN_SHARE = 0.2
RATING_COLUMNS = ["user_id", "item_id", "rating", "timestamp"]

Tables = tuple[pd.DataFrame, pd.DataFrame]


def write_split(
    log: pd.DataFrame, items: pd.DataFrame, folder: Path, *, seed: int = 0, by_time: bool = False
) -> Path:
    """Hide a random fifth of the items, or those first seen in the last fifth of the log."""
    log, items = log.astype({"user_id": str, "item_id": str}), items.astype({"item_id": str})
    items = items.drop_duplicates("item_id")
    log = log[log.item_id.isin(items.item_id)]
    used = np.sort(log.item_id.unique().to_numpy())
    if by_time:
        seen = log[log.timestamp < log.timestamp.quantile(1 - HIDDEN_SHARE)]
    else:
        shuffled = np.random.default_rng(seed).permutation(used)
        seen = log[~log.item_id.isin(shuffled[: round(HIDDEN_SHARE * len(used))])]
    truth = log[~log.item_id.isin(seen.item_id.unique()) & log.user_id.isin(seen.user_id.unique())]
    folder.mkdir(parents=True, exist_ok=True)
    seen.to_parquet(folder / "interactions.parquet", index=False)
    items[items.item_id.isin(used)].to_parquet(folder / "items.parquet", index=False)
    truth.loc[is_like(truth), ["user_id", "item_id"]].to_parquet(folder / "truth.parquet")
    return folder


def is_like(log: pd.DataFrame) -> np.ndarray:
    if "rating" not in log:
        return np.ones(len(log), bool)
    return (log.rating >= (3 if log.rating.max() <= 5 else 5)).to_numpy()


def ndcg_and_coverage(split: Path, lists: Path) -> tuple[float, float]:
    """Score every user who liked a hidden item. A missing list scores zero."""
    truth = pd.read_parquet(split / "truth.parquet").drop_duplicates()
    listed = pd.read_parquet(lists, columns=["user_id", "item_id", "rank"]).query(f"rank <= {TOP}")
    listed = listed[listed.user_id.isin(truth.user_id)]
    discounts = 1 / np.log2(np.arange(TOP) + 2)
    ideals = truth.user_id.value_counts().clip(upper=TOP).map(lambda n: discounts[:n].sum())
    hits = listed.merge(truth)
    ndcg = (discounts[hits["rank"] - 1] / hits.user_id.map(ideals)).sum() / len(ideals)
    n_items, n_known = (
        pd.read_parquet(split / f"{name}.parquet", columns=["item_id"]).item_id.nunique()
        for name in ("items", "interactions")
    )
    return ndcg, listed.item_id.nunique() / (n_items - n_known)


def _films(ids: pd.Series, titles: pd.Series, genres: list[list[str]]) -> pd.DataFrame:
    year = r"\s*\((\d{4})\)\s*$"
    years = pd.to_numeric(titles.str.extract(year)[0])
    names = titles.str.replace(year, "", regex=True)
    return pd.DataFrame({"item_id": ids, "title": names, "year": years, "genres": genres})


def _ml_100k(data: Path) -> Tables:
    folder = data / "ml-100k"
    films = pd.read_csv(folder / "u.item", sep="|", header=None, encoding="latin-1")
    names = pd.read_csv(folder / "u.genre", sep="|", header=None)[0][1:]
    genres = [list(names[flags]) for flags in films.iloc[:, 6:].to_numpy(bool)]
    log = pd.read_table(folder / "u.data", names=RATING_COLUMNS)
    return log, _films(films[0], films[1], genres)


def _ml_100k_cast(data: Path) -> Tables:
    log, films = _ml_100k(data)
    facts, links = (
        pd.read_table(data / f"ml-100k-kg/ml-100k.{suffix}", header=0, names=names)
        for suffix, names in {"kg": ["film", "fact", "value"], "link": ["item_id", "film"]}.items()
    )
    values = facts.merge(links).groupby(["fact", "item_id"]).value.agg(list)
    for fact in ("actor", "directed_by", "written_by", "country", "production_companies"):
        by_film = values[f"film.film.{fact}"]
        films[fact] = [by_film.get(film, []) for film in films.item_id]
    return log, films


def _double_colons(folder: Path, encoding: str) -> Tables:
    options = {"sep": "::", "engine": "python", "encoding": encoding, "dtype": {"item_id": str}}
    films = pd.read_csv(folder / "movies.dat", names=["item_id", "title", "genres"], **options)
    genres = list(films.genres.fillna("").str.findall(r"[^|]+"))
    log = pd.read_csv(folder / "ratings.dat", names=RATING_COLUMNS, **options)
    return log, _films(films.item_id, films.title, genres)


def _citeulike(data: Path) -> Tables:
    words, saves, counts = (
        (data / f"citeulike-t/{name}.dat").read_text().splitlines()
        for name in ("vocabulary", "users", "mult")
    )
    log = pd.DataFrame({"item_id": [line.split()[1:] for line in saves]}).explode("item_id")
    cells = ([cell.split(":") for cell in line.split()[1:]] for line in counts)
    texts = ["".join(f"{words[int(word)]} " * int(n) for word, n in row) for row in cells]
    items = pd.DataFrame({"abstract": texts}).reset_index(names="item_id")
    return log.reset_index(names="user_id"), items


def _lastfm(data: Path) -> Tables:
    plays, uses, tags = (
        pd.read_table(data / f"lastfm-2k/{name}.dat", encoding="latin-1")
        for name in ("user_artists", "user_taggedartists", "tags")
    )
    lists = uses.merge(tags).groupby("artistID").tagValue.unique().map(sorted)
    items = pd.DataFrame({"item_id": lists.index, "tags": lists.to_numpy()})
    return plays.set_axis(["user_id", "item_id", "count"], axis=1), items


PUBLIC: dict[str, Callable[[Path], Tables]] = {
    "ml-100k": _ml_100k,
    "ml-100k-cast": _ml_100k_cast,
    "ml-1m": lambda data: _double_colons(data / "ml-1m", "latin-1"),
    "movietweetings": lambda data: _double_colons(data / "movietweetings-100k", "utf-8"),
    "citeulike-t": _citeulike,
    "lastfm": _lastfm,
}
BY_TIME = {"movietweetings"}
