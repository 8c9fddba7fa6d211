from datetime import datetime

import pytest

from firstlight.tasks.cache.pruning import prune_cache, remove_drafts
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.outputs.publish.guard import enforce, failed_checks
from firstlight.tasks.outputs.publish.latest import find_latest
from firstlight.tasks.outputs.publish.manifest import Manifest
from firstlight.tasks.outputs.publish.runs import RunStore, _flush


@pytest.fixture
def run_store(tmp_path):
    return RunStore(tmp_path / "out/latest", tmp_path / "out/runs", tmp_path / "out/scratch")


@pytest.fixture
def publish(run_store, tmp_path):
    def publish(results, keep=2, counts=None):
        source = tmp_path / "source"
        source.write_text(results)
        manifest = Manifest(
            firstlight_version="0",
            results=results,
            is_sample=False,
            settings={},
            inputs={},
            counts=counts or {},
            notes=[],
            checks={},
            examples=[],
            stages=[],
        )
        return run_store.publish(
            {"a": source, "b": source, "model/deep/c": source},
            manifest,
            run_store.earlier(results, keep),
        )

    return publish


def kept(run_store):
    return "".join(path.read_text() for path in sorted(run_store.folder.glob("*/a")))


def test_retention_keeps_the_latest_and_a_set_number_of_past_runs(run_store, publish):
    for results in "ABCDE":
        publish(results)

    assert kept(run_store) == "CDE"
    assert (run_store.link / "a").read_text() == "E"


def test_unchanged_reruns_push_no_history_out(run_store, publish):
    for results in "ABCCCC":
        publish(results)

    assert kept(run_store) == "ABCC"
    assert [run.manifest.results for run in run_store.earlier("C", 2)] == ["A", "B"]
    assert [run.manifest.results for run in run_store.earlier("D", 2)] == ["B", "C"]


@pytest.mark.parametrize("step", ["shutil.copyfile", "os.fsync", "os.rename", "os.replace"])
def test_a_fault_at_any_step_leaves_the_last_run_whole(run_store, publish, monkeypatch, step):
    def fail(*arguments):
        raise OSError("No space left on device")

    publish("A")
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(step, fail)
        publish("B")

    assert [(run_store.link / name).read_text() for name in "ab"] == ["A", "A"]
    publish("C")
    assert kept(run_store) == "AC"  # Nobody saw B, so it is no part of the history.


def test_a_clock_set_back_keeps_the_runs_in_order(run_store, publish, monkeypatch):
    class Past(datetime):
        @classmethod
        def now(cls, zone):
            return datetime(2001, 1, 1, tzinfo=zone)

    publish("A")
    monkeypatch.setattr("firstlight.tasks.outputs.publish.runs.datetime", Past)
    publish("B")

    assert kept(run_store) == "AB"


def test_pruning_spares_every_file_that_we_did_not_write(run_store, publish):
    first = publish("A").folder
    own = [
        first / "notes.txt",
        run_store.folder / "march/manifest.json",
        run_store.folder / "20200101T000000.000Z/manifest.json",
    ]
    for path in own:
        path.parent.mkdir(exist_ok=True)
        path.write_text("{}")

    for results in "BCDE":
        publish(results)

    assert all(path.exists() for path in own)
    assert list(first.iterdir()) == [first / "notes.txt"]


@pytest.mark.parametrize("kind", ["folder", "file", "link"])
def test_someone_elses_latest_is_never_replaced(run_store, publish, tmp_path, kind):
    run_store.link.parent.mkdir()
    link = run_store.link
    {"folder": link.mkdir, "file": link.touch, "link": lambda: link.symlink_to(tmp_path)}[kind]()

    with pytest.raises(InputError, match="Move it away"):
        publish("A")


def test_an_output_folder_can_be_moved(run_store, publish, tmp_path):
    publish("A")
    moved = run_store.link.parent.rename(tmp_path / "moved")

    assert (find_latest(moved) / "a").read_text() == "A"


def test_missing_results_say_how_to_make_them(tmp_path):
    with pytest.raises(InputError, match="firstlight run"):
        find_latest(tmp_path)


def test_a_failed_check_stops_publication_unless_forced():
    objections = failed_checks({"repeated_items": 3, "gaps_in_ranks": 0})

    with pytest.raises(InputError, match=r"repeated_items found 3 .*--force"):
        enforce(objections, force=False)
    assert len(enforce(objections, force=True)) == 1


def test_the_cache_keeps_each_commands_last_two_uses_and_foreign_files(tmp_path):
    folders = {letter: tmp_path / f"fit-{letter * 32}" for letter in "abcde"}
    foreign = tmp_path / "notes.txt"
    foreign.touch()

    for command, letter in [("evaluate", "a"), *(("run", letter) for letter in "bcddd")]:
        folders[letter].mkdir(exist_ok=True)
        folders[letter].with_suffix(".json").touch()
        prune_cache(tmp_path, command, [folders[letter]])
    folders["e"].with_suffix(".draft-0123abcd").mkdir()
    remove_drafts(tmp_path)

    assert sorted(path.name[4] for path in tmp_path.glob("fit-*")) == [*"aaccdd"]
    assert foreign.exists()


def test_failures_neither_pile_up_nor_push_out_the_last_success(tmp_path):
    def use(letter, failed):
        (tmp_path / f"fit-{letter * 32}").mkdir()
        prune_cache(tmp_path, "run", [tmp_path / f"fit-{letter * 32}"], failed=failed)
        return "".join(sorted(path.name[4] for path in tmp_path.glob("fit-*")))

    assert [use(each, failed=each in "bcd") for each in "abcde"] == ["a", "ab", "abc", "acd", "ae"]


def test_where_the_system_has_a_full_flush_it_is_asked_for(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr("fcntl.F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr("fcntl.fcntl", lambda descriptor, command: asked.append(command))

    _flush(tmp_path)

    assert asked == [51]
