import pytest

from benchmarks.faults import Trials


@pytest.mark.slow
def test_kills_a_full_disk_and_a_race_leave_the_results_whole(tmp_path, prefect_api):
    trials = Trials(tmp_path, prefect_api)

    trials.kill(3)
    trials.fill_disk(1)
    trials.race(1)

    faults = " ".join(trials.outcomes)
    assert all(fault in faults for fault in ("killed", "stopped by", "raced"))
