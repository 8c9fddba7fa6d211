import numpy as np
import pyarrow as pa

from firstlight.tasks.ranking.arms import is_control

IDS = pa.array([f"u{number}" for number in range(10_000)])


def test_the_share_is_met_and_a_larger_one_only_adds_users():
    small, large = is_control(IDS, 0.1, seed=0), is_control(IDS, 0.3, seed=0)

    # Three standard deviations of a binomial count: 3 x sqrt(10,000 x 0.1 x 0.9) = 90.
    assert abs(small.sum() - 1000) < 90
    assert large[small].all()


def test_an_arm_depends_on_the_id_and_the_seed_alone():
    arms, rows = is_control(IDS, 0.5, seed=0), np.arange(9_999, 0, -7)

    assert (is_control(IDS.take(rows), 0.5, seed=0) == arms[rows]).all()
    assert 0.45 < (is_control(IDS, 0.5, seed=1) == arms).mean() < 0.55
