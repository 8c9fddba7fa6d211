"""The errors that commands print as one message, without a traceback."""


class FirstlightError(Exception):
    """A failure whose message gives the place, the cause and the fix."""


class InputError(FirstlightError, ValueError):
    """A problem that the user can fix by editing an input or a setting. Never retried."""


class TransientError(FirstlightError, OSError):
    """A fault that can pass, such as a lost connection or a held lock. Retried."""
