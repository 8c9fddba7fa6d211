"""The report stage."""

import json
from pathlib import Path

from firstlight.sql import literal
from firstlight.tasks.cache.stage import stage
from firstlight.tasks.core.resources import database
from firstlight.tasks.outputs.report.content import report_content
from firstlight.tasks.outputs.report.page import TEMPLATES, render_page
from firstlight.tasks.outputs.tables import DATABASE


@stage
def write_report(
    out: Path, exported: Path, summaries: dict[str, Path], stage_seconds: dict[str, float]
) -> None:
    """Write report.html from the published database and the stages' summaries."""
    stages = {name: json.loads(path.read_bytes()) for name, path in summaries.items()}
    with database(out) as connection:
        connection.execute(f"attach {literal(exported / DATABASE)} as run (read_only); use run")
        content = report_content(connection, stages, stage_seconds)
    page = render_page(TEMPLATES / "report.html.jinja", **content)
    (out / "report.html").write_text(page, encoding="utf-8")
