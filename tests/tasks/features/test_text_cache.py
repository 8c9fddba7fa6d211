"""The cache of text vectors, with a made-up encoder that counts what it is asked."""

import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstlight.tasks.core.errors import FirstlightError
from firstlight.tasks.features.text.cache import cached_vectors

MANY = [f"text {number}" for number in range(1500)]


def vectors_of(texts):
    return np.array([[zlib.crc32(text.encode()) % 2048, len(text)] for text in texts], np.float32)


def counting(asked, most=np.inf):
    def encode(texts):
        if len(asked) >= most:
            raise KeyboardInterrupt
        asked.extend(texts)
        return vectors_of(texts)

    return encode


@given(st.lists(st.lists(st.text(max_size=2), min_size=1), max_size=3))
def test_each_distinct_text_is_encoded_once_and_comes_back_in_place(tmp_path_factory, calls):
    path, asked = tmp_path_factory.mktemp("vectors") / "v.sqlite", []
    for texts in calls:
        np.testing.assert_array_equal(
            cached_vectors(path, texts, counting(asked)), vectors_of(texts)
        )

    assert sorted(asked) == sorted({text for texts in calls for text in texts})


def test_an_interrupted_job_keeps_its_work_and_the_next_shows_its_progress(tmp_path, capsys):
    asked = []
    with pytest.raises(KeyboardInterrupt):
        cached_vectors(tmp_path / "v.sqlite", MANY, counting(asked, most=1))
    cached_vectors(tmp_path / "v.sqlite", MANY, counting(asked))

    assert sorted(asked) == sorted(MANY)
    assert "encode 988 texts: 100%" in capsys.readouterr().err  # 1,500 less one commit of 512


def test_jobs_at_the_same_time_share_the_work(tmp_path):
    asked = []
    with ThreadPoolExecutor(3) as pool:
        jobs = [
            pool.submit(cached_vectors, tmp_path / "v", MANY, counting(asked)) for _ in range(3)
        ]

    assert sorted(asked) == sorted(MANY)
    for job in jobs:
        np.testing.assert_array_equal(job.result(), vectors_of(MANY))


def test_a_damaged_cache_is_named(tmp_path):
    (tmp_path / "v.sqlite").write_text("not a database" * 100)

    with pytest.raises(FirstlightError, match=r"v\.sqlite is damaged.*Delete it"):
        cached_vectors(tmp_path / "v.sqlite", ["tea"], vectors_of)
