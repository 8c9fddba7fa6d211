"""Run this file to rewrite flows/runtime/kernels.json after a kernel's arguments have changed."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numba
import pytest

from firstlight.flows.results import publish_results
from firstlight.flows.runtime.compiling import LISTED, described
from firstlight.flows.runtime.workspace import locked_workspace
from firstlight.flows.settings import Settings

pytestmark = pytest.mark.slow


def kernels_of_a_default_run():
    """Return a line of JSON for each kernel that Python calls. It needs a fresh process."""
    lines, dispatcher = [], numba.core.dispatcher.Dispatcher
    compile_for = dispatcher._compile_for_args

    def noted(kernel, *arguments):
        name = f"{kernel.py_func.__module__}:{kernel.py_func.__qualname__}"
        lines.append(json.dumps([name, [described(numba.typeof(each)) for each in arguments]]))
        return compile_for(kernel, *arguments)

    dispatcher._compile_for_args = noted
    with TemporaryDirectory() as out, locked_workspace(Settings(out=out), "run") as workspace:
        publish_results(workspace)
    return list(dict.fromkeys(lines))


def test_the_list_holds_the_kernels_of_a_default_run(tmp_path):
    subprocess.run([sys.executable, __file__, tmp_path / "found.json"], check=True)

    found, listed = (json.loads(path.read_text()) for path in (tmp_path / "found.json", LISTED))
    assert sorted(map(str, found)) == sorted(map(str, listed)), __doc__


def test_a_run_finds_what_the_helper_compiled(tmp_path):
    script = """
import time
from firstlight.flows.runtime import compiling
from firstlight.tasks.core.resources import limited_to
from firstlight.tasks.core.settings import ResourceSettings

last, signature = next(compiling._listed_backwards())
with limited_to(ResourceSettings(threads=2)), compiling.compiling_ahead():
    while compiling.awaits_compiling(last):
        time.sleep(0.2)
last.compile(signature)
print(sum(last.stats.cache_hits.values()))
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}

    hits = subprocess.check_output([sys.executable, "-c", script], env=environment, timeout=600)

    assert hits == b"1\n"


if __name__ == "__main__":
    path = Path(sys.argv[1]) if sys.argv[1:] else LISTED
    path.write_text("[\n" + ",\n".join(kernels_of_a_default_run()) + "\n]\n")
