"""Record what a release writes and accepts, for test_released.py. Run it with that release.

    python tests/released/make.py

It runs a tiny synthetic shop on two days, and packs the output folder, the inputs and the
commands' settings as VERSION.tar.xz beside this file.
"""

import json
import subprocess
import sys
import tarfile
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from firstlight.flows.settings import COMMAND_SETTINGS

GENRES = ("comedy", "horror")
COMMAND = [sys.executable, "-c", "from firstlight.flows.cli import main; main()", "run"]
FLAGS = ["--items", "items.csv", "--out", "out", "--method", "im-ibcf", "--min-group-size", "2"]


def write_inputs(folder):
    """Each user likes three known items of one genre. On day N, user N tries a new one."""
    items = [
        f"{g}-{n},{g.title()} {n},{g}" for g in GENRES for n in (*"abcd", "new1", "new2", "new3")
    ]
    (folder / "items.csv").write_text("\n".join(["item_id,title,genre", *items, ""]))
    log = [
        f"u{user},{GENRES[user % 2]}-{name},5,2025-01-{user + 1:02}"
        for user in range(12)
        for name in "abcd".replace("abcd"[user // 2 % 4], "")
    ]
    for day in (1, 2, 3):
        text = "\n".join(["user_id,item_id,rating,timestamp", *log, ""])
        (folder / f"day{day}.csv").write_text(text)
        log.append(f"u{day},{GENRES[day % 2]}-new{day},5,2025-02-0{day}")


def without_owner(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder)
        for day in (1, 2):
            subprocess.run(
                [*COMMAND, "--interactions", f"day{day}.csv", *FLAGS], cwd=folder, check=True
            )
        schemas = {name: kind.model_json_schema() for name, kind in COMMAND_SETTINGS.items()}
        (folder / "settings.json").write_text(json.dumps(schemas))
        with tarfile.open(
            Path(__file__).with_name(f"{version('firstlight')}.tar.xz"), "w:xz"
        ) as file:
            file.add(folder, ".", filter=without_owner)
