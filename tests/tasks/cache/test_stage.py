import errno
import json
import pickle
import threading
from pathlib import Path

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from firstlight.tasks.cache.stage import StageCache, spread, stage, together
from firstlight.tasks.core.errors import FirstlightError, TransientError
from firstlight.tasks.core.libraries import load_libraries
from firstlight.tasks.core.settings import ResourceSettings, Seeded
from firstlight.tasks.outputs.publish.stages import number_groups


class ShoutSettings(Seeded, frozen=True):
    times: int = 1


class WiderSettings(ShoutSettings, frozen=True):
    unrelated: int = 0


@stage
def shout(out: Path, source: Path, settings: ShoutSettings) -> None:
    (out / "text").write_text(source.read_text().upper() * settings.times)


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "source.txt"
    path.write_text("a")
    return path


def cached(stages):
    return [run.cached for run in stages.runs]


def test_the_cache_follows_content_through_a_b_a(stages, source):
    texts = []
    for content in "aba":
        source.write_text(content)
        texts.append((shout(source, ShoutSettings()) / "text").read_text())

    assert texts == ["A", "B", "A"]
    assert cached(stages) == [False, False, True]


def test_only_the_settings_that_a_stage_declares_rerun_it(stages, source):
    for settings in WiderSettings(), WiderSettings(unrelated=1), WiderSettings(times=2):
        shout(source, settings)

    assert cached(stages) == [False, True, False]


def test_changed_code_reruns_a_stage(stages, source, monkeypatch):
    shout(source, ShoutSettings())
    monkeypatch.setattr("firstlight.tasks.cache.job.code_fingerprint", lambda _: "another version")
    shout(source, ShoutSettings())

    assert cached(stages) == [False, False]


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: (folder / "text").unlink(),
        lambda folder: (folder / "text").write_text("Z"),
        lambda folder: (folder / "extra").write_text("Z"),
        lambda folder: (folder / ".seal.json").write_text('{"fil'),
        lambda folder: (folder / ".seal.json").write_text(json.dumps([1])),
    ],
    ids=["deleted", "same size", "added", "cut seal", "foreign seal"],
)
def test_a_damaged_folder_is_rebuilt(stages, source, damage):
    damage(shout(source, ShoutSettings()))

    assert (shout(source, ShoutSettings()) / "text").read_text() == "A"
    assert cached(stages) == [False, False]


def test_a_failed_stage_leaves_no_folder(stages):
    @stage
    def fill_disk(out: Path) -> None:
        (out / "half").write_text("written")
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        fill_disk()

    assert not [path for path in stages.folder.iterdir() if path.is_dir()]


def test_an_input_that_changes_while_it_is_read_is_not_cached(stages, source):
    @stage
    def read_slowly(out: Path, source: Path) -> None:
        source.write_text("the export goes on")

    with pytest.raises(TransientError, match="changed while"):
        read_slowly(source)


def test_running_out_of_memory_names_the_setting(stages):
    @stage
    def allocate(out: Path) -> None:
        bytearray(2**60)

    with pytest.raises(FirstlightError, match="--memory-gb"):
        allocate()


def test_branches_overlap_and_compute_a_shared_stage_once(tmp_path):
    both_started, calls = threading.Barrier(2, timeout=30), []

    @stage
    def shared(out: Path) -> None:
        calls.append(out)

    def branch():
        both_started.wait()
        return shared()

    with StageCache(tmp_path, ResourceSettings(threads=2)).in_use() as cache:
        first, second = together(branch, branch)

    assert first == second
    assert len(calls) == 1
    assert len(cache.runs) == 2


def test_spread_keeps_the_order_of_its_pieces(stages, source):
    folders = spread(lambda times: shout(source, ShoutSettings(times=times)), [3, 1, 2])

    assert [(folder / "text").read_text() for folder in folders] == ["AAA", "A", "AA"]


def test_a_stage_travels_to_a_worker_by_name():
    assert pickle.loads(pickle.dumps(number_groups)) is number_groups


def test_blas_has_one_thread_in_a_stage_and_its_own_afterwards(stages):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    @stage
    def multiply(out: Path, depth: int) -> None:
        if depth:
            multiply(depth - 1)
        assert threads() == {1}

    load_libraries()
    with threadpool_limits(3, "blas"):
        multiply(1)
        assert threads() == {3}
