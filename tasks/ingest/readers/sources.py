"""An input as files, with what messages call it."""

from dataclasses import dataclass
from pathlib import Path

from firstlight.tasks.ingest.readers.formats import Format, format_of


@dataclass(frozen=True)
class Source:
    """One input table, in one or more parts.

    Attributes:
        flag: The setting that named it, for messages about its other settings, if it has any.
        label: What messages call the table.
        names: What messages call each file.
        formats: Each file's format.
        header: Column names for text that has none.
        separator, notes: Of the text files that a snapshot was made from.
    """

    flag: str | None
    label: str
    files: tuple[Path, ...]
    names: tuple[str, ...]
    formats: tuple[Format, ...]
    encoding: str = "utf-8"
    header: str | None = None
    sheet: str | None = None
    separator: str | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Inputs:
    """With neither `items` nor `attributes`, the log's own columns describe the items."""

    interactions: Source
    items: Source | None
    attributes: tuple[Source, ...] = ()


def file_source(
    flag: str | None, path: Path, encoding: str = "utf-8", header: str | None = None
) -> Source:
    return Source(flag, path.name, (path,), (path.name,), (format_of(path),), encoding, header)
