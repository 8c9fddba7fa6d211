"""Word errors and notes for a Python caller, who passes arguments and not flags."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from pydantic import ValidationError

from firstlight.tasks.core.errors import FirstlightError, InputError
from firstlight.tasks.serving.settings import RecommenderSettings

_FIELDS = RecommenderSettings.model_fields
_FLAG = re.compile(
    r"(?<![\w'\"-])--(?P<no>no-)?(?P<name>[a-z]+(?:-[a-z]+)*)(?:\.(?P<key>\w+))?"
    r"(?P<rest> (?P<value>'[^']*'|\w+(?:[-.]\w+)*))?"
)
_NUMBER = re.compile(r"\d+(\.\d+)?")
_USUAL_VALUES = re.compile(r"none|utf-\d+(-le)?|cp\d+")


def with_arguments(text: str) -> str:
    """Rewrite each flag, and the value that it is shown with, as a keyword argument.

    >>> with_arguments("Lower --new-days, or pass --added-column none or --candidates all.")
    "Lower new_days, or pass added_column='none' or candidates='all'."
    >>> with_arguments("Pass --no-quotes, --kinds.size number or --top 5 and --items.")
    "Pass quotes=False, kinds={'size': 'number'} or top=5 and items."
    """
    return _FLAG.sub(_as_argument, text)


@contextmanager
def errors_with_arguments() -> Iterator[None]:
    try:
        yield
    except FirstlightError as error:
        error.args = (with_arguments(str(error)),)
        raise


def validated(chosen: dict[str, object]) -> RecommenderSettings:
    try:
        return RecommenderSettings.model_validate(chosen)
    except ValidationError as error:
        problems = []
        for each in error.errors():
            name = ".".join(map(str, each["loc"]))
            if each["type"] == "extra_forbidden":
                close = "".join(f" Did you mean {c}?" for c in get_close_matches(name, _FIELDS, 1))
                problems.append(f"There is no setting {name!r}.{close}")
            else:
                problems.append(f"{name}: {each['msg'].removeprefix('Value error, ')}.")
        raise InputError(with_arguments(" ".join(problems))) from None


def _as_argument(flag: re.Match[str]) -> str:
    name, value, rest = flag["name"].replace("-", "_"), flag["value"] or "", flag["rest"] or ""
    if name in ("new_items", "history"):
        return name + rest
    if name not in _FIELDS:
        return flag[0]
    if flag["no"]:
        return f"{name}=False{rest}"
    if _NUMBER.fullmatch(value) or value.startswith("'"):
        shown = value
    elif _USUAL_VALUES.fullmatch(value) or repr(value) in str(_FIELDS[name].annotation):
        shown = repr(value)
    else:
        return f"{name}[{flag['key']!r}]{rest}" if flag["key"] else name + rest
    return f"{name}={{{flag['key']!r}: {shown}}}" if flag["key"] else f"{name}={shown}"
