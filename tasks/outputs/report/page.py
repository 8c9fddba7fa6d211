"""Render a page that extends base.html.jinja. Everything put into it is escaped."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from firstlight.tasks.outputs.report.charts import clipped, rounded

TEMPLATES = Path(__file__).parent / "templates"


def render_page(template: Path, **context: object) -> str:
    environment = Environment(
        loader=FileSystemLoader([template.parent, TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        clip=clipped,
        number=rounded,
        whole="{:,.0f}".format,
        percent="{:.1%}".format,
        decimal="{:.2f}".format,
    )
    return environment.get_template(template.name).render(context)
