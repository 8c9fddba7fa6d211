"""Tell a file's format by its first bytes and its suffix, and name those that are not read."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Literal

from firstlight.tasks.core.errors import InputError

Format = Literal["text", "parquet", "json", "workbook"]

_SUFFIXES: dict[str, Format] = {
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"), "workbook"),
}
_UNPACK = "Unpack it, or compress it with gzip."
_EXPORT = "Export the table as CSV, JSON Lines or Parquet."
_UNREAD_BYTES = {
    rb"PK\x03\x04": ("a ZIP archive", "Unpack it. If it is a workbook, give it the suffix .xlsx."),
    rb"\x28\xb5\x2f\xfd": ("compressed with Zstandard", _UNPACK),
    rb"BZh\d1AY": ("compressed with bzip2", _UNPACK),
    rb"\xfd7zXZ": ("compressed with xz", _UNPACK),
    rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar[ \x00]": ("an archive", _UNPACK),
    rb"Obj\x01": ("Avro", _EXPORT),
    rb"ORC[\x00-\x08\x0a-\x1f][^ -~]": ("ORC", _EXPORT),
    rb"ARROW1\x00|FEA1\x00": ("an Arrow or Feather file", _EXPORT),
    rb"\x80[\x02-\x05]": ("a Python pickle", _EXPORT),
    rb"\x93NUMPY|\x89HDF": ("a NumPy or HDF5 file", _EXPORT),
    rb"%PDF-": ("a PDF", _EXPORT),
    rb"PGDMP": ("a PostgreSQL dump", "Restore it, and give the database's address."),
}
_UNREAD_TEXT = {
    r"(?i)<(!doctype html|html)": ("a web page", "The download may have failed. " + _EXPORT),
    r"<(\?xml|[\w:]+(\s+[\w:]+=[^>]*)?>\s*<)": ("XML", _EXPORT),
    r"(?i)-- (mysql|mariadb|postgresql database) dump": ("an SQL dump", _EXPORT),
}
_START_BYTES = 512


def format_of(path: Path) -> Format:
    """Return "text" also for a file that must be decoded before its format shows."""
    by_suffix = _SUFFIXES.get(Path(path.name.lower().removesuffix(".gz")).suffix, "text")
    start = b""
    # A file that cannot be opened is reported by whatever reads it.
    with suppress(OSError), path.open("rb") as file:
        start = file.read(_START_BYTES)
    if start.startswith(b"PAR1\x15"):
        return "parquet"
    for pattern, (what, fix) in _UNREAD_BYTES.items() if by_suffix != "workbook" else ():
        if re.match(pattern, start, re.DOTALL):
            raise _not_read(path.name, what, fix)
    return by_suffix


def layout_of_text(copy: Path, name: str) -> Literal["objects", "array", "other"]:
    """Tell whether decoded text starts as JSON objects, or as an array of them."""
    with copy.open(encoding="utf-8") as file:
        start = file.read(_START_BYTES).lstrip()
    for pattern, (what, fix) in _UNREAD_TEXT.items():
        if re.match(pattern, start):
            raise _not_read(name, what, fix)
    if re.match(r'\[\s*\{\s*"', start):
        return "array"
    return "objects" if re.match(r'\{\s*"[^"]*"\s*:', start) else "other"


def _not_read(name: str, what: str, fix: str) -> InputError:
    return InputError(f"{name} is {what}, which Firstlight does not read. {fix}")
