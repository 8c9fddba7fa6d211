"""How one column is read."""

from dataclasses import dataclass

from firstlight.tasks.core.dataset import Kind
from firstlight.tasks.ingest.settings import DateOrder, DecimalMark

SECONDS_A_DAY = 86_400

# Between the levels of a category path, as in "Kitchen > Kettles".
ARROWS = r"\s+(?:>|\x{BB}|\x{203A}|->|&gt;)\s+"


@dataclass(frozen=True)
class ColumnSchema:
    """A column's kind and spelling.

    Attributes:
        kind: None for a column that is kept as it was saved.
        left_out: Why models do not use it. It is still there for SQL.
        separator, levels: Patterns for what separates a list's values, and a path's levels.
        is_single: Whether a list never holds two values, so that SQL may query it as text.
        unit: What is written around the numbers, such as "kg". Another unit is not read.
        date_order: None if no known cell shows it. Dates with two readings are then not read.
        usual_time: A usual one of the times that are written as numbers, which tells their unit.
        width: The length of the vectors.
    """

    name: str
    kind: Kind | None = None
    left_out: str = ""
    separator: str = "[|;,]"
    levels: str = ARROWS
    is_single: bool = False
    decimal_mark: DecimalMark = "point"
    unit: str = ""
    date_order: DateOrder | None = None
    usual_time: float | None = None
    width: int = 0
