"""An input as files, with what messages call it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Format = Literal["text", "parquet", "json", "workbook"]

_FORMATS: dict[str, Format] = {
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "workbook"),
}


@dataclass(frozen=True)
class Source:
    """One input table, in one or more parts.

    Attributes:
        flag: The setting that named it, for messages about its other settings, if it has any.
        label: What messages call the table.
        names: What messages call each file.
        formats: Each file's format.
        header: Column names for text that has none.
    """

    flag: str | None
    label: str
    files: tuple[Path, ...]
    names: tuple[str, ...]
    formats: tuple[Format, ...]
    encoding: str = "utf-8"
    header: str | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Inputs:
    interactions: Source
    items: Source | None
    attributes: tuple[Source, ...] = ()


def file_source(
    flag: str | None, path: Path, encoding: str = "utf-8", header: str | None = None
) -> Source:
    return Source(flag, path.name, (path,), (path.name,), (format_of(path),), encoding, header)


def format_of(path: Path) -> Format:
    return _FORMATS.get(Path(path.name.lower().removesuffix(".gz")).suffix, "text")
