import ast
import shutil
import sys
from pathlib import Path

import pytest

from firstlight.tasks.cache import code
from firstlight.tasks.cache.stage import StageCache

STAGE_MODULES = [
    ".".join(["firstlight.tasks", *path.relative_to(code.ROOTS["tasks"]).with_suffix("").parts])
    for path in sorted(code.ROOTS["tasks"].rglob("*.py"))
    if "\n@stage\n" in path.read_text()
]


@pytest.fixture
def keys_changed_by(tmp_path, monkeypatch):
    """Edit one file in a copy of the code, and return the modules whose stages would run again."""
    skipped = shutil.ignore_patterns("__pycache__")
    for name, root in code.ROOTS.items():
        monkeypatch.setitem(
            code.ROOTS, name, shutil.copytree(root, tmp_path / name, ignore=skipped)
        )

    def forget():
        for cached in code.code_fingerprint, code._source_of, code._used_by, code._data_in:
            cached.cache_clear()

    def keys():
        forget()
        return {(module, code.code_fingerprint(module)) for module in STAGE_MODULES}

    def edit(name):
        before = keys()
        (tmp_path / name).write_text((tmp_path / name).read_text() + "\n")
        return {module.removeprefix("firstlight.tasks.") for module, _ in keys() - before}

    yield edit
    forget()


def test_an_edit_reruns_just_the_stages_that_can_reach_it(keys_changed_by):
    restyled = keys_changed_by("tasks/outputs/report/templates/page.css")
    assert "outputs.report.stages" in restyled
    assert all(name.startswith(("outputs.report", "evaluation")) for name in restyled)

    assert "models.stages" not in keys_changed_by("sql/views/lists.sql")
    assert "ingest.stages" in keys_changed_by("sql/ingest/cell_macros.sql")
    refitted = keys_changed_by("tasks/models/ibcf.py")
    assert "models.stages" in refitted
    assert "ingest.stages" not in refitted


def test_the_patterns_find_every_import_that_python_s_parser_does():
    for path in code.ROOTS["tasks"].rglob("*.py"):
        names = []
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path} has a relative import"
                names += [node.module, *(f"{node.module}.{each.name}" for each in node.names)]
            elif isinstance(node, ast.Import):
                names += [each.name for each in node.names]
        ours = {code._source_of(name) for name in names if name.startswith("firstlight.")}
        assert ours - {None} <= code._used_by(path), path


@pytest.mark.slow
def test_a_stage_s_key_covers_all_that_it_really_runs_and_reads(run_pipeline, monkeypatch):
    used = {}
    run_pipeline(min_exposure=2, seed=1)  # Compiling under the profiler would take minutes.

    def traced(job):
        files = used.setdefault(job.compute.__module__, set())

        def note(frame, event, argument):
            if event == "call" and frame.f_code.co_name != "<module>":
                files.add(frame.f_code.co_filename)
                if frame.f_code.co_name == "read_sql":
                    files.add(f"{code.ROOTS['sql']}/{frame.f_locals['name']}.sql")

        sys.setprofile(note)
        try:
            job.run()
        finally:
            sys.setprofile(None)

    monkeypatch.setattr(
        "firstlight.flows.runtime.workspace.StageCache",
        lambda *arguments: StageCache(*arguments, execute=traced),
    )
    run_pipeline(min_exposure=2, cap_by="group")

    assert len(used) > 5
    roots = tuple(map(str, code.ROOTS.values()))
    for module, files in used.items():
        ours = {Path(name) for name in files if name.startswith(roots)}
        assert ours - code.dependencies(module) == set(), module
