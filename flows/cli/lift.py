"""`firstlight show lift`: what the lists changed, against the control."""

from itertools import groupby

from duckdb import DuckDBPyConnection

from firstlight.flows.cli.reading import column_names, print_line, print_table
from firstlight.sql import read_sql

_SHOWN = {
    "label": "per user and window",
    "treatment_rate": "treatment",
    "control_rate": "control",
    "change": "lift",
    "interval": "95% interval",
}


def show_lift(connection: DuckDBPyConnection) -> None:
    has_view = connection.sql("from duckdb_views() where view_name = 'lift'").fetchall()
    found = connection.execute(read_sql("show/lift")).fetchall() if has_view else []
    if not found:
        print_line(
            "No experiment has been recorded. Run with --control-share 0.1, on a log with times, "
            "to keep a tenth of the users on the trending list as a control."
        )
    rows = [dict(zip(column_names(connection), row, strict=True)) for row in found]
    for position, (_, same) in enumerate(groupby(rows, lambda row: row["experiment"])):
        first, *_ = measures = list(same)
        print_line("\n" * bool(position) + first["heading"], "bold")
        print_line(
            f"Users with a closed window: {first['treatment_users']:,} in treatment and "
            f"{first['control_users']:,} in control.\n"
        )
        print_table(list(_SHOWN.values()), [tuple(map(row.get, _SHOWN)) for row in measures])
        print()
        for verdict in dict.fromkeys(row["verdict"] for row in measures):
            print_line(verdict)
