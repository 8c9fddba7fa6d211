"""Derive a command's flags from its settings model, and merge them with a TOML file."""

import tomllib
from collections.abc import Callable
from difflib import get_close_matches
from inspect import Parameter as Argument
from inspect import Signature, get_annotations
from pathlib import Path
from typing import Annotated, Any, TypeVar

from cyclopts import Group, Parameter
from pydantic import BaseModel, ValidationError

from firstlight.flows.settings import COMMAND_SETTINGS, Settings
from firstlight.tasks.core.addresses import redacted
from firstlight.tasks.core.errors import InputError

Chosen = TypeVar("Chosen", bound=Settings)

_MAIN = ("interactions", "items", "attributes", "movielens", "out", "method", "candidates", "top")
# Each package's other settings stand under one heading, in this order.
HEADINGS = {
    "ingest": "Inputs",
    "models": "Method",
    "serving": "Method",
    "blend": "Method",
    "text": "Method",
    "cgaim": "Method",
    "similarity": "Method",
    "ranking": "Lists and business rules",
    "mining": "Rules and groups",
    "partition": "Rules and groups",
    "groups": "Rules and groups",
    "evaluation": "Backtest",
    "papers": "Papers",
    "tables": "Results",
    "experiment": "Results",
    "publish": "Results",
    "core": "Running",
    "flows": "Running",
}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def fields_by_heading(model: type[BaseModel]) -> dict[str, list[str]]:
    """Sort a model's fields by the package that declares them."""
    headed: dict[str, list[str]] = {heading: [] for heading in ("Main", *HEADINGS.values())}
    headed["Main"] += _MAIN
    for owner in model.__mro__:
        for name in get_annotations(owner):
            if name in model.model_fields and name not in _MAIN:
                headed[HEADINGS[owner.__module__.split(".")[-2]]].append(name)
    return {heading: names for heading, names in headed.items() if names}


def with_flags(model: type[Chosen], command: Callable[[Chosen], None]) -> Callable[..., None]:
    """Turn `command(settings)` into a function with a keyword for each setting, for Cyclopts."""

    def from_flags(config: Path | None = None, **flags: Any) -> None:
        command(load_settings(model, config, flags))

    headed = fields_by_heading(model)
    groups = {heading: Group(heading, sort_key=place) for place, heading in enumerate(headed)}
    config = Parameter(help="A TOML file of settings. Flags win.", group=groups["Main"])
    arguments = [_keyword("config", Path | None, None, config)]
    for heading, names in headed.items():
        for name in names:
            field = model.model_fields[name]
            parameter = Parameter(
                help=field.description,
                group=groups[heading],
                negative_iterable=(),
                show_default=field.default not in (None, [], {}),
            )
            arguments.append(_keyword(name, field.annotation, field.default, parameter))
    from_flags.__dict__["__signature__"] = Signature(arguments)
    from_flags.__annotations__ = {each.name: each.annotation for each in arguments}
    from_flags.__doc__ = command.__doc__
    return from_flags


def load_settings(model: type[Chosen], config: Path | None, flags: dict[str, Any]) -> Chosen:
    """Merge the file's settings and the flags. The file's paths start from the file's folder."""
    if config is None:
        return _validated(model, flags, flag)
    config = config.expanduser()
    saved = {
        name: value for name, value in _read_toml(config).items() if name in model.model_fields
    }
    from_file = _validated(model, saved, lambda name: f"{config}: {name}")
    paths = from_file.absolute_paths((config.parent / (from_file.base_folder or "")).absolute())
    saved |= {name: path for name, path in paths.items() if name in saved}
    if from_file.base_folder:
        saved["base_folder"] = (config.parent / from_file.base_folder).absolute()
    return _validated(model, saved | flags, flag)


def _read_toml(path: Path) -> dict[str, Any]:
    """Read one file that may serve every command. A key that none of them knows is a mistake."""
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}. --config takes a TOML file in UTF-8.") from error
    saved = {key.replace("-", "_"): value for key, value in content.items()}
    known = {name for model in COMMAND_SETTINGS.values() for name in model.model_fields}
    for name in sorted(saved.keys() - known):
        close = get_close_matches(name, known, n=1)
        fix = f"Did you mean {close[0]}?" if close else "Write each flag as a key at the top level."
        raise InputError(f"{path}: there is no setting {name!r}. {fix}")
    return saved


def _validated(model: type[Chosen], values: dict[str, Any], place: Callable[[str], str]) -> Chosen:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems = []
        for each in error.errors():
            cause, name = each["msg"].removeprefix("Value error, "), ".".join(map(str, each["loc"]))
            given = _shown(each["input"])
            problems.append(f"{place(name)} is {given}. {cause}." if name else cause)
        raise InputError(" ".join(problems)) from None


def _shown(value: object) -> str:
    """Quote a refused value, without any password that it holds."""
    if isinstance(value, list | dict):
        return f"[{', '.join(map(_shown, value))}]"
    if isinstance(value, str | Path):
        return repr(redacted(str(value)))
    return repr(value)


def _keyword(name: str, kind: Any, default: Any, parameter: Parameter) -> Argument:
    return Argument(
        name, Argument.KEYWORD_ONLY, default=default, annotation=Annotated[kind, parameter]
    )
