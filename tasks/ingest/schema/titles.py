"""What to call a row in reasons, `show` and the report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from firstlight.tasks.ingest.schema.cells import as_text, present, trimmed
from firstlight.tasks.ingest.schema.columns import ColumnSchema
from firstlight.tasks.ingest.schema.evidence import Profile
from firstlight.tasks.ingest.schema.names import is_code, is_named, title_column
from firstlight.tasks.ingest.schema.values import unescaped, without_markup

_WORDS_OF_A_TITLE = 14
_LONGEST_MADE_TITLE = 60
_SIZE = r"(.*_)?(size|volume|weight)(_.*)?"


@dataclass(frozen=True)
class Titles:
    """The columns whose cells, joined by commas, are a row's title.

    Attributes:
        are_stand_ins: Whether they only describe a row, so are cut short and followed by its id.
    """

    columns: list[str] = field(default_factory=list)
    are_stand_ins: bool = False

    @classmethod
    def find(
        cls, columns: Sequence[ColumnSchema], profiles: Mapping[str, Profile], n_rows: int
    ) -> Self:
        """Take the title, or else the columns in words that best tell the known rows apart."""
        if title := title_column(profiles):
            return cls([title])
        filled = {
            column.name: column
            for column in sorted(columns, key=lambda column: column.name)
            if column.name in profiles and profiles[column.name].n_filled >= n_rows / 2
        }
        ranked = sorted(filled, key=lambda name: -profiles[name].n_distinct)
        texts = [name for name in ranked if filled[name].kind == "text"]
        if short := [name for name in texts if profiles[name].mean_words <= _WORDS_OF_A_TITLE]:
            return cls(short[:1])
        labels = [
            name
            for name in ranked
            if (filled[name].kind == "category" or filled[name].is_single) and not is_code(name)
        ]
        worded = [name for name in labels if profiles[name].digit_share < 0.5]
        if worded and profiles[worded[0]].distinct_share > 0.9:
            worded = worded[:1]
        sizes = [name for name in labels if is_named(name, _SIZE) and name not in worded[:2]]
        return cls(texts[:1] or (worded[:2] + sizes[:1] if worded else []), are_stand_ins=True)

    def of(self, ids: pa.Array, cells: Mapping[str, pa.Array]) -> pa.Array:
        titles = pa.nulls(len(ids), pa.string())
        for name in self.columns:
            part = as_text(cells[name])
            if self.are_stand_ins:
                part = present(trimmed(without_markup(part)))
            joined = pc.binary_join_element_wise(titles, part, ", ")
            is_repeat = pc.equal(titles, part)
            titles = pc.coalesce(pc.if_else(is_repeat, titles, joined), titles, part)
        titles = unescaped(titles)
        if self.are_stand_ins:
            start = pc.utf8_slice_codeunits(titles, 0, _LONGEST_MADE_TITLE)
            cut = pc.replace_substring_regex(start, r"[\s,.;:]+\S*$|$", "…", max_replacements=1)
            titles = pc.if_else(pc.equal(start, titles), titles, cut)
            titles = pc.binary_join_element_wise(titles, " (", ids, ")", "")
        return pc.coalesce(titles, ids)
