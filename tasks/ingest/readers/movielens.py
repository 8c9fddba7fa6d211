"""Download a MovieLens set, and read any of its three layouts."""

import csv
import hashlib
import re
import shutil
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from firstlight.tasks.core.errors import InputError, TransientError
from firstlight.tasks.ingest.readers.sources import Inputs, file_source
from firstlight.tasks.ingest.settings import MOVIELENS_NAMES

DOWNLOADS = "https://files.grouplens.org/datasets/movielens"

_RATING_COLUMNS = "user_id,item_id,rating,timestamp"


def locate_movielens(name_or_folder: str, workspace: Path) -> Inputs:
    """Every layout gives a catalogue of titles and genres."""
    if name_or_folder in MOVIELENS_NAMES:
        folder = download(name_or_folder, workspace)
    else:
        folder = Path(name_or_folder).absolute()

    def holds(*names: str) -> bool:
        return all((folder / name).is_file() for name in names)

    if holds("ratings.csv", "movies.csv"):
        return Inputs(
            file_source("interactions", folder / "ratings.csv"),
            file_source("items", folder / "movies.csv"),
        )
    if holds("ratings.dat", "movies.dat"):
        return Inputs(
            file_source("interactions", folder / "ratings.dat", header=_RATING_COLUMNS),
            file_source("items", folder / "movies.dat", "latin-1", "item_id,title,genres"),
        )
    if holds("u.data", "u.item", "u.genre"):
        return Inputs(
            file_source("interactions", folder / "u.data", header=_RATING_COLUMNS),
            file_source("items", _with_named_genres(folder, workspace / "ml-100k-movies.csv")),
        )
    raise InputError(
        f"{name_or_folder}: no MovieLens set is there. Give --movielens a folder that holds "
        f"ratings.csv, ratings.dat or u.data, or one of {', '.join(MOVIELENS_NAMES)}."
    )


def download(name: str, workspace: Path) -> Path:
    """Fetch, verify and unpack a set, unless that was done before."""
    folder = workspace / f"ml-{name}"
    if folder.is_dir():
        return folder
    workspace.mkdir(parents=True, exist_ok=True)
    url = f"{DOWNLOADS}/{folder.name}.zip"
    with TemporaryDirectory(dir=workspace) as scratch:
        archive, checksum = Path(scratch, "set.zip"), Path(scratch, "set.md5")
        if not _fetch(url, archive):
            raise InputError(f"{url} was not found. Give --movielens an unpacked folder instead.")
        if _fetch(f"{url}.md5", checksum):
            _verify(url, archive, checksum)
        try:
            with zipfile.ZipFile(archive) as unpacked:
                unpacked.extractall(scratch)
        except zipfile.BadZipFile as error:
            raise TransientError(f"{url} arrived damaged: {error}. Run again.") from None
        shutil.move(Path(scratch, folder.name), folder)
    return folder


def _fetch(url: str, path: Path) -> bool:
    """Save what is at `url`, or return False if nothing is."""
    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=60) as response:
            if response.status_code == httpx.codes.NOT_FOUND:
                return False
            with path.open("wb") as file:
                file.writelines(response.raise_for_status().iter_bytes())
    except httpx.HTTPError as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            has_lapsed = "expired" in str(error)
            raise InputError(
                f"{url} was not downloaded, because the site's certificate "
                f"{'has expired' if has_lapsed else 'is not trusted on this machine'} ({error}). "
                + ("Its owners usually renew it within days. " if has_lapsed else "")
                + "Try again later, or give --movielens an unpacked folder."
            ) from None
        raise TransientError(
            f"{url} could not be downloaded: {error}. "
            "Check the connection, or give --movielens an unpacked folder."
        ) from None
    return True


def _verify(url: str, archive: Path, checksum: Path) -> None:
    with archive.open("rb") as file:
        received = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
    published = re.findall(r"\b[0-9a-f]{32}\b", checksum.read_text(encoding="latin-1").lower())
    if received not in published:
        raise TransientError(
            f"{url} has the checksum {received}, which is not the one in its .md5 file. "
            "The download was discarded. Run again."
        )


def _with_named_genres(folder: Path, path: Path) -> Path:
    """Rewrite the 100k set's films, whose genres are 19 flags, as the later sets have them."""

    def rows(name: str) -> list[list[str]]:
        lines = (folder / name).read_text(encoding="latin-1").split("\n")
        return [line.split("|") for line in lines if line]

    genres = [row[0] for row in rows("u.genre")]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["item_id", "title", "genres"])
        for line, row in enumerate(rows("u.item"), 1):
            if len(row) != 5 + len(genres):
                raise InputError(
                    f"{folder / 'u.item'}, line {line}: found {len(row)} cells where "
                    f"{5 + len(genres)} belong. Download the set again."
                )
            names = [name for name, flag in zip(genres, row[5:], strict=True) if flag == "1"]
            writer.writerow([*row[:2], "|".join(name for name in names if name != "unknown")])
    return path
