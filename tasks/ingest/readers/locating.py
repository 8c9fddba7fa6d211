"""Turn what the settings point at into files whose content can be hashed."""

import glob
import os
from dataclasses import replace
from pathlib import Path

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.readers.databases import engine_of, take_snapshot
from firstlight.tasks.ingest.readers.movielens import locate_movielens
from firstlight.tasks.ingest.readers.objects import fetch, is_part
from firstlight.tasks.ingest.readers.sources import Inputs, Source, format_of
from firstlight.tasks.ingest.settings import SourceSettings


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
    if not settings.items and not attributes:
        raise InputError("The catalogue is missing. Name it with --items or --attributes.")
    log = locate_source(
        "interactions", settings.interactions, settings, folder / "interactions.parquet"
    )
    if not settings.items:
        return Inputs(log, None, attributes)
    items = locate_source("items", settings.items, settings, folder / "items.parquet")
    return Inputs(log, items, attributes)


def locate_source(flag: str, location: str, settings: SourceSettings, snapshot: Path) -> Source:
    table, query = (getattr(settings, f"{flag}_{part}", None) for part in ("table", "query"))
    location = fetch(location, snapshot.with_suffix(""))
    if engine := engine_of(location):
        label = take_snapshot(engine, location, table, query, flag, snapshot)
        return Source(flag, label, (snapshot,), (label,), ("parquet",))

    paths = _parts(flag, location)
    root = os.path.commonpath([path.parent for path in paths])
    names = tuple(path.relative_to(root).as_posix() for path in paths)
    formats = tuple(format_of(path) for path in paths)
    if query or (table and formats[0] != "workbook"):
        setting = f"--{flag}-{'query' if query else 'table'}"
        raise InputError(f"{location} is not a database, so {setting} does not apply. Drop it.")
    label = names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1} more parts"
    header = getattr(settings, f"{flag}_header")
    return Source(flag, label, paths, names, formats, settings.encoding, header, table)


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
