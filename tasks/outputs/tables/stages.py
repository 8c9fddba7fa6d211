"""The export stages."""

import json
import shutil
from pathlib import Path

from firstlight.sql import read_sql
from firstlight.tasks.cache.stage import stage
from firstlight.tasks.core import store
from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.core.resources import side_by_side
from firstlight.tasks.core.summary import write_summary
from firstlight.tasks.outputs.tables import DATABASE, database, past
from firstlight.tasks.outputs.tables.database import add_history, writing_to
from firstlight.tasks.outputs.tables.files import write_files
from firstlight.tasks.outputs.tables.glossary import comment_columns
from firstlight.tasks.outputs.tables.settings import ExportSettings
from firstlight.tasks.outputs.tables.sources import ExportSources


@stage
def store_history(out: Path, history: Path) -> None:
    """Start the database with its largest table, which new catalogue rows leave unchanged."""
    with writing_to(out / DATABASE) as connection:
        add_history(connection, store.load(Interactions, history))


@stage
def export_results(
    out: Path,
    sources: ExportSources,
    summaries: dict[str, Path],
    settings: ExportSettings,
) -> None:
    """Write the Parquet files and the database, and check them.

    `summaries` holds each stage's summary. A failed check is reported in this stage's own, for
    the guard to act on.
    """
    stages = {name: json.loads(path.read_bytes()) for name, path in summaries.items()}
    shutil.copyfile(sources.stored / DATABASE, out / DATABASE)
    with database.writing_to(out / DATABASE) as connection:

        def add_all_but_results() -> None:
            database.add_inputs(connection, sources)
            database.add_run(connection, sources, stages, settings)
            past.add_experiment(connection, sources.experiment)
            past.add_earlier_runs(connection, sources)

        # A Parquet file is written by one thread, which would leave the other cores idle.
        counts, _ = side_by_side(lambda: write_files(sources, out), add_all_but_results)
        database.add_results(connection, sources, out)
        database.add_views(connection)
        past.add_changes(connection, sources)
        checks = database.add_checks(connection)
        comment_columns(connection)
        examples = connection.sql(read_sql("export/examples")).to_arrow_table().to_pylist()
        [(unexposed,)] = connection.sql(read_sql("export/unexposed_count")).fetchall()
        lifts = connection.sql("select verdict from lift where is_running limit 1").fetchall()
    note = f"Eligible new items in nobody's list: {unexposed:,}. --min-exposure gives them places."
    notes = [note] if unexposed else []
    notes += [f"Against the control: {verdict}" for (verdict,) in lifts]
    counts["unexposed_items"] = unexposed
    write_summary(out, counts, notes, checks=checks, examples=examples)
