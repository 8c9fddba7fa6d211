"""Folders of our own outside the output folder: for caches that last, and for scratch files."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile, gettempdir


def is_writable(folder: Path) -> bool:
    """Make the folder if it is missing, and tell whether a file can be written in it."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def is_private(path: Path) -> bool:
    """Tell whether this user, and no other, can read or change a file or a folder."""
    status = path.lstat()
    return status.st_uid == os.geteuid() and not status.st_mode & 0o077


def user_cache() -> Path | None:
    """Return a private folder that outlives the process, even for a user who has no home."""
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    if Path(caches).is_absolute() and is_writable(folder := Path(caches, "firstlight")):
        return folder
    with suppress(FileNotFoundError):  # There may be no temporary folder either.
        folder = Path(gettempdir(), f"firstlight-{os.geteuid()}")
        # Anyone could have made it first, and what we cache is code.
        if is_writable(folder) and is_private(folder):
            return folder
    return None


@contextmanager
def scratch_folder(prefix: str) -> Iterator[Path]:
    """Make a private temporary folder that is removed even if this process is killed."""
    scratch = TemporaryDirectory(prefix=prefix)
    # The shell's input closes when we end, however that happens.
    sweep = ["/bin/sh", "-c", 'trap "" TERM; read -r _; rm -rf -- "$0"', scratch.name]
    with subprocess.Popen(sweep, stdin=subprocess.PIPE, start_new_session=True), scratch:
        yield Path(scratch.name)
