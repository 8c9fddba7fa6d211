"""Keep docs/settings.md in step with the model. To rewrite its tables:

uv run python tests/flows/test_settings_page.py
"""

import json
import re
import tomllib
from pathlib import Path
from typing import Literal, get_args, get_origin

from firstlight.flows.cli.flags import fields_by_heading, flag
from firstlight.flows.settings import COMMAND_SETTINGS, Settings

PAGE = Path(__file__).parents[2] / "docs" / "settings.md"
MARKER = "<!-- Generated from the settings models by tests/flows/test_settings_page.py. -->\n"
BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def choices(kind):
    if get_origin(kind) is Literal:
        return [f"`{choice}`" for choice in get_args(kind)]
    return [choice for part in get_args(kind) for choice in choices(part)]


def row(name, field):
    allowed = choices(field.annotation) or [
        f"{sign} {getattr(limit, bound):,.10g}"
        for limit in field.metadata
        for bound, sign in BOUNDS.items()
        if hasattr(limit, bound)
    ]
    is_unset = field.default in (None, [], {}, ())
    default = "" if is_unset else f"`{json.dumps(field.default)}`"
    cells = [f"`{flag(name)}`", default, ", ".join(allowed), field.description.replace("|", r"\|")]
    return f"| {' | '.join(cells)} |\n"


def table(title, model, names):
    head = f"\n## {title}\n\n| Flag | Default | Allowed | Meaning |\n|---|---|---|---|\n"
    return head + "".join(row(name, model.model_fields[name]) for name in names)


def tables():
    parts = [table(title, Settings, names) for title, names in fields_by_heading(Settings).items()]
    for command, model in COMMAND_SETTINGS.items():
        if own := [name for name in model.model_fields if name not in Settings.model_fields]:
            parts.append(table(f"Further settings of `{command}`", model, own))
    return "".join(parts)


def test_the_page_lists_every_setting_as_declared():
    assert PAGE.read_text(encoding="utf-8").partition(MARKER)[2] == tables(), __doc__


def test_the_pages_example_file_is_valid():
    example = re.search(r"```toml\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)[1]

    assert Settings(**tomllib.loads(example)).top == 10


if __name__ == "__main__":
    introduction = PAGE.read_text(encoding="utf-8").partition(MARKER)[0]
    PAGE.write_text(introduction + MARKER + tables(), encoding="utf-8")
