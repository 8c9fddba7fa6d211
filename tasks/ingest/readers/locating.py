"""Turn what the settings point at into files whose content can be hashed."""

import glob
import os
from dataclasses import replace
from pathlib import Path

from firstlight.tasks.core.addresses import with_password
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.readers.databases import engine_of, take_snapshot
from firstlight.tasks.ingest.readers.formats import format_of
from firstlight.tasks.ingest.readers.movielens import locate_movielens
from firstlight.tasks.ingest.readers.objects import fetch, is_part
from firstlight.tasks.ingest.readers.queries import query_files
from firstlight.tasks.ingest.readers.sources import Inputs, Source
from firstlight.tasks.ingest.settings import FileSettings, SourceSettings


def locate_inputs(settings: SourceSettings, workspace: Path) -> Inputs:
    """Find the files. Downloads, and snapshots of databases, go under `workspace`."""
    folder = workspace / "snapshots"
    attributes = tuple(
        locate_source("attributes", location, settings, folder / f"attributes-{position}.parquet")
        for position, location in enumerate(settings.attributes)
    )
    if settings.movielens:
        if settings.interactions or settings.items:
            raise InputError("--movielens supplies both inputs. Drop --interactions and --items.")
        unpacked = fetch(settings.movielens, folder / "movielens")
        inputs = locate_movielens(unpacked, workspace / "downloads")
        return replace(inputs, attributes=attributes)
    if not settings.interactions:
        raise InputError("The log of interactions is missing. Name it with --interactions.")
    log = locate_source(
        "interactions", settings.interactions, settings, folder / "interactions.parquet"
    )
    # A query or a table needs no second location if it reads from the log's.
    is_selected = settings.items_query or settings.items_table
    location = settings.items or (settings.interactions if is_selected else None)
    is_narrowed = is_selected or settings.interactions_query or settings.interactions_table
    if not location or (location == settings.interactions and not is_narrowed and not attributes):
        return Inputs(log, None, attributes)
    return Inputs(
        log, locate_source("items", location, settings, folder / "items.parquet"), attributes
    )


def locate_users(settings: SourceSettings, workspace: Path) -> Source:
    assert settings.users
    snapshot = workspace / "snapshots" / "users.parquet"
    return locate_source("users", settings.users, settings, snapshot)


def locate_source(flag: str, location: str, settings: SourceSettings, snapshot: Path) -> Source:
    table, query = (getattr(settings, f"{flag}_{part}", None) for part in ("table", "query"))
    location = fetch(location, snapshot.with_suffix(""))
    if engine := engine_of(location):
        label = take_snapshot(engine, location, table, query, flag, snapshot)
        return Source(flag, label, (snapshot,), (label,), ("parquet",))

    def source_at(place: str | Path) -> Source:
        paths = _parts(flag, str(place))
        root = Path(os.path.commonpath([path.parent for path in paths]))
        root = Path(place).absolute() if Path(place).is_dir() else root
        names = tuple(path.relative_to(root).as_posix() for path in paths)
        formats = tuple(format_of(path) for path in paths)
        label = names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1} more parts"
        header = getattr(settings, f"{flag}_header", None)
        return Source(flag, label, paths, names, formats, settings.encoding, header, table)

    if query:
        files = settings if isinstance(settings, FileSettings) else FileSettings()
        if not Path(location).is_dir():
            _parts(flag, location)
        place = Path(location).absolute()
        return query_files(with_password(query), flag, place, source_at, files, snapshot)
    source = source_at(location)
    if table and source.formats[0] != "workbook":
        raise InputError(
            f"{location} is not a database, so --{flag}-table does not apply. Drop it."
        )
    return source


def _parts(flag: str, location: str) -> tuple[Path, ...]:
    path = Path(location).absolute()
    if path.is_dir():
        found = [part for part in path.rglob("*") if is_part(part.relative_to(path))]
    elif path.exists():
        found = [path]
    else:
        found = [Path(part).absolute() for part in glob.glob(location, recursive=True)]  # noqa: PTH207
    parts = tuple(sorted(part for part in found if part.is_file()))
    if not parts:
        raise InputError(f"{location}: no file is there. Check the path given to --{flag}.")
    for part in parts:
        if not os.access(part, os.R_OK):
            raise InputError(f"{part}: permission denied. Make the file readable.")
    return parts
