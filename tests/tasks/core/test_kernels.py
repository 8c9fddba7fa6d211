import os
import subprocess
import sys

import pytest

from firstlight.tasks.core.folders import user_cache

IMPORT = "from firstlight.tasks.core.kernels import kernel\n"
SCRIPT = """
import importlib, pathlib, sys
sys.dont_write_bytecode = True
for name, edit in [("links", ""), ("links", ""), ("links", "COUNT = 9"), ("inner", INNER)]:
    with open(f"{name}.py", "a") as file:
        file.write(edit)
    for name in "links", "inner", "outer":
        sys.modules.pop(name, None)
    total = importlib.import_module("outer").total
    print(total(), len(total.stats.cache_hits))
"""


def test_the_disk_cache_follows_constants_and_kernels_in_other_files(tmp_path):
    (tmp_path / "links.py").write_text("COUNT = 8\n")
    inner = "@kernel\ndef count():\n    return links.COUNT{}\n"
    (tmp_path / "inner.py").write_text(f"{IMPORT}import links\n{inner.format('')}")
    (tmp_path / "outer.py").write_text(
        f"{IMPORT}from inner import count\n@kernel\ndef total():\n    return count()\n"
    )

    script = f"INNER = {inner.format(' * 10')!r}{SCRIPT}"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)

    # The result, and whether it came from the cache.
    assert printed.splitlines() == ["8 0", "8 1", "9 0", "90 0"]
    assert len([*tmp_path.glob("__pycache__/kernels/total-*")]) == 1


@pytest.mark.parametrize(("mode", "is_used"), [(0o700, True), (0o777, False)])
def test_with_no_home_only_a_private_folder_holds_code(tmp_path, monkeypatch, mode, is_used):
    monkeypatch.setenv("XDG_CACHE_HOME", os.devnull)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    folder = tmp_path / f"firstlight-{os.geteuid()}"
    folder.mkdir()
    folder.chmod(mode)

    assert user_cache() == (folder if is_used else None)
