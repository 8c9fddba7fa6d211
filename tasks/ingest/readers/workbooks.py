"""Save a spreadsheet's sheet as CSV, so that one reader finds headers and reads cells."""

import csv
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.ingest.readers.delimited import IsHeader
from firstlight.tasks.ingest.readers.sources import Source
from firstlight.tasks.ingest.schema.roles import listed, same_named


def copy_sheet(path: Path, name: str, source: Source, is_header: IsHeader, copy: Path) -> None:
    """Write a line for each row, so that line numbers are the sheet's row numbers."""
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            names = workbook.sheet_names
            sheets = {
                sheet: _rows_of(workbook, sheet, is_header, can_merge=path.suffix.lower() != ".ods")
                for sheet in (same_named(source.sheet, names) if source.sheet else names)
            }
    except (CalamineError, OSError) as error:
        raise InputError(f"{name} is not a readable workbook: {error}. Save it again.") from None
    filled = [rows for rows in sheets.values() if rows]
    if len(filled) > 1:
        filled = [
            rows for rows in filled if any(is_header(list(map(str, row))) for row in rows[:20])
        ]
    if len(filled) != 1:
        raise InputError(
            f"{name}: no single sheet holds the table. Its sheets are {listed(names)}. "
            + (
                "Save the one to read in a workbook of its own."
                if source.flag in ("attributes", None)
                else f"Choose one that has rows with --{source.flag}-table."
            )
        )
    with copy.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(map(_text, row) for row in filled[0])


def _rows_of(
    workbook: CalamineWorkbook, name: str, is_header: IsHeader, *, can_merge: bool
) -> list[list[Any]]:
    """A merged cell holds its value only at the top, but stands for each row that it spans."""
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=can_merge)
    rows = sheet.to_python(skip_empty_area=False)
    named = (position for position, row in enumerate(rows[:20]) if is_header(list(map(str, row))))
    header = next(named, 0)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if can_merge else ():
        if header < top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return rows


def _text(cell: object) -> str:
    # A sheet stores the id 7 as 7.0. Past 15 digits it has already rounded, which 1e+16 shows.
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return str(int(cell))
    return " ".join(str(cell).splitlines())
