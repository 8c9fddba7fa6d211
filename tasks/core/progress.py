"""Show the progress of long work on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

from rich.console import Console
from rich.progress import Progress

_LINES_IN_A_LOG = 10


@cache
def progress_console() -> Console:
    """Return the console that all live displays share, so that none draws over another."""
    return Console(stderr=True, highlight=False)


@contextmanager
def progress_bar(title: str, total: int, *, is_shown: bool) -> Iterator[Callable[[int], None]]:
    """Yield a function that adds to the work done. A log gets a few lines in place of a bar."""
    console, done = progress_console(), 0
    is_drawn = is_shown and (console.is_terminal or console.is_jupyter)
    is_logged = is_shown and not is_drawn
    progress = Progress(console=console, transient=True, disable=not is_drawn)
    task = progress.add_task(title, total=total)

    def advance(amount: int) -> None:
        nonlocal done
        before, done = done, done + amount
        progress.advance(task, amount)
        if is_logged and _LINES_IN_A_LOG * done // total > _LINES_IN_A_LOG * before // total:
            console.print(f"  {title}: {done / total:.0%}", style="dim")

    with progress:
        yield advance
