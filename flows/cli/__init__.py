"""The `firstlight` command. A subcommand's module is imported only when it is called."""

import gc
import os
import sys
from collections.abc import Sequence

from cyclopts import App

from firstlight.tasks.core.errors import FirstlightError

_COMMANDS = {
    "run": ("commands", "Recommend the new items. With no inputs, run on the bundled sample."),
    "check": ("commands", "Read the inputs, and show their roles, kinds, counts and problems."),
    "show": ("show", "Show one user, item or group of the latest results."),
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
)
for position, (name, (module, summary)) in enumerate(_COMMANDS.items()):
    app.command(f"firstlight.flows.cli.{module}:{name}", name=name, help=summary, sort_key=position)


def exit_status(arguments: Sequence[str]) -> int:
    """Carry out one command. A problem that the user can fix becomes one message."""
    try:
        app(arguments)
    except FirstlightError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        print(
            f"Error: {error}. Check the path, its permissions and the free space.", file=sys.stderr
        )
        return 1
    return 0


def main() -> None:
    # Imports make millions of objects that all survive, so sweeping them is wasted time.
    gc.set_threshold(200_000)
    status = exit_status(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
