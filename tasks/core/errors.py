"""The errors that commands print as one message, without a traceback."""

from collections.abc import Mapping, Sequence

from firstlight.tasks.core.terminal import printable_lines


class FirstlightError(Exception):
    """A failure whose message gives the place, the cause and the fix."""

    def __str__(self) -> str:
        return printable_lines(super().__str__())  # It may quote any cell of an input.


class InputError(FirstlightError, ValueError):
    """A problem that the user can fix by editing an input or a setting. Never retried.

    Attributes:
        tries: Changes to the settings that may mend it, likeliest first. `check` tries them.
    """

    def __init__(self, message: str, tries: Sequence[Mapping[str, object]] = ()) -> None:
        super().__init__(message)
        self.tries = list(tries)


class TransientError(FirstlightError, OSError):
    """A fault that can pass, such as a lost connection or a held lock. Retried."""
