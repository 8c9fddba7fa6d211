"""The public data sets, each as a log and a catalogue. docs/accuracy.md lists their files."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

RATING_COLUMNS = ["user_id", "item_id", "rating", "timestamp"]

Tables = tuple[pd.DataFrame, pd.DataFrame]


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


def _parquet(name: str, data: Path) -> Tables:
    log, items = (pd.read_parquet(data / name / f"{x}.parquet") for x in ("interactions", "items"))
    return log, items


_IN_PARQUET = (
    "bilibili-cartoon",
    "amazon-toys",
    "amazon-games",
    "travel-stackexchange",
    "xwines",
    "online-retail",
)
PUBLIC: dict[str, Callable[[Path], Tables]] = {
    "ml-100k": _ml_100k,
    "ml-100k-cast": _ml_100k_cast,
    "ml-1m": lambda data: _double_colons(data / "ml-1m", "latin-1"),
    "citeulike-t": _citeulike,
    "lastfm": _lastfm,
    "movietweetings": lambda data: _double_colons(data / "movietweetings-100k", "utf-8"),
    **{name: partial(_parquet, name) for name in _IN_PARQUET},
}
# The sets in which items really arrive during the log.
BY_TIME = set(PUBLIC) - {
    "ml-100k",
    "ml-100k-cast",
    "ml-1m",
    "citeulike-t",
    "lastfm",
    "bilibili-cartoon",
}
