"""The `firstlight` command. A subcommand's module is imported only when it is called."""

import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cyclopts import App
from rich.text import Text

from firstlight.flows.cli.interruption import interruptible
from firstlight.tasks.core.addresses import redacted
from firstlight.tasks.core.errors import FirstlightError
from firstlight.tasks.core.terminal import printable_lines

_COMMANDS = {
    "run": ("commands", "Recommend the new items. With no inputs, run on the bundled sample."),
    "check": ("commands", "Read the inputs, and show their roles, kinds, counts and problems."),
    "show": ("show", "Show one user, item or group of the latest results, or the lift."),
    "query": ("query", "Run SQL against the latest results."),
    "evaluate": ("commands", "Backtest the methods on your own data."),
    "serve": ("commands", "Run on a schedule: --cron or --interval."),
    "reproduce": ("commands", "Repeat the two papers' experiments on MovieLens."),
}

app = App(
    name="firstlight",
    help="Recommends the items that nobody has rated yet.",
    help_format="plaintext",
    result_action="return_none",
    suppress_keyboard_interrupt=False,
)
for position, (name, (module, summary)) in enumerate(_COMMANDS.items()):
    app.command(f"firstlight.flows.cli.{module}:{name}", name=name, help=summary, sort_key=position)


def exit_status(arguments: Sequence[str]) -> int:
    """Carry out one command. A problem that the user can fix becomes one message."""
    try:
        app(arguments, error_formatter=lambda error: _message(error, arguments))
    except FirstlightError as error:
        print(_message(error, arguments).plain, file=sys.stderr)
        return 1
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        fix = "Check the path, its permissions and the free space."
        print(f"{_message(error, arguments).plain}. {fix}", file=sys.stderr)
        return 1
    return 0


def _message(error: Exception, arguments: Sequence[str]) -> Text:
    """Word an error. It may quote an argument that holds a password, or a user's cell."""
    text = str(error)
    for argument in arguments:
        value = argument.partition("=")[2] if argument.startswith("--") else argument
        public = redacted(value)
        if public != value:
            for spelled in value, repr(value)[1:-1], str(Path(value)):
                text = text.replace(spelled, public)
    return Text(f"Error: {printable_lines(text)}")


def _needs_temporary_server(arguments: Sequence[str]) -> bool:
    is_flow = bool(arguments) and arguments[0] in ("run", "evaluate", "reproduce")
    return is_flow and not ({"-h", "--help"} & {*arguments} or os.environ.get("PREFECT_API_URL"))


def main() -> None:
    # Imports make millions of objects that all survive, so sweeping them is wasted time.
    gc.set_threshold(200_000)
    with interruptible():
        if _needs_temporary_server(sys.argv[1:]):
            from firstlight.flows.runtime.server import temporary_server  # noqa: PLC0415

            with suppress(FirstlightError, OSError):  # The command tries again, and explains.
                temporary_server()  # It takes longer than all our imports, so it goes first.
        status = exit_status(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
