"""Find the flags that get past a refusal, by trying the ones that the refusal itself suggests."""

import shlex
import time
from collections.abc import Callable, Iterator, Mapping
from itertools import islice

from pydantic import ValidationError

from firstlight.flows.cli.flags import flag
from firstlight.flows.settings import Settings
from firstlight.tasks.core.errors import InputError

Changes = Mapping[str, object]

# Each try reads the inputs again, so a large log gets only a few.
_MOST_TRIES, _MOST_SECONDS = 16, 60
_MOST_SHOWN = 3


def with_advice(
    refusal: InputError, settings: Settings, attempt: Callable[[Settings], object]
) -> InputError:
    """Return the refusal, followed by the flags with which `attempt` does not raise."""
    deadline = time.monotonic() + _MOST_SECONDS
    tried: list[Changes] = [{}]

    def working(error: InputError, so_far: Changes) -> Iterator[Changes]:
        for change in error.tries:
            changes = {**so_far, **change}
            if len(tried) > _MOST_TRIES or time.monotonic() > deadline or changes in tried:
                continue
            tried.append(changes)
            try:
                attempt(type(settings).model_validate(dict(settings) | changes))
            except ValidationError:
                continue
            except InputError as further:
                yield from working(further, changes)
            else:
                yield changes

    found = list(map(_as_flags, islice(working(refusal, {}), _MOST_SHOWN)))
    if not found:
        return refusal
    heading = (
        "The inputs can be used with these flags added:"
        if len(found) == 1
        else "The inputs can be used with any of these added. They read differently, so choose:"
    )
    return InputError("\n".join([str(refusal), "", heading, *(f"  {each}" for each in found)]))


def _as_flags(changes: Changes) -> str:
    """Spell settings as they would be typed.

    >>> _as_flags({"user_column": "Card no", "quotes": False, "event_weights": {"ping": 0}})
    "--user-column 'Card no' --no-quotes --event-weights.ping 0"
    """
    words: list[object] = []
    for name, value in changes.items():
        if isinstance(value, bool):
            words.append(flag(name if value else f"no_{name}"))
        elif isinstance(value, Mapping):
            words += [word for key, each in value.items() for word in (f"{flag(name)}.{key}", each)]
        else:
            values = value if isinstance(value, list) else [value]
            words += [word for each in values for word in (flag(name), each)]
    return shlex.join(f"{word:g}" if isinstance(word, float) else str(word) for word in words)
