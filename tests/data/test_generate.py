import duckdb

from firstlight.data import SAMPLE
from firstlight.data.generate import N_NEW, write_sample


def test_the_bundled_sample_is_what_the_generator_writes(tmp_path):
    write_sample(tmp_path)

    for name in ("items.csv", "interactions.csv"):
        assert (tmp_path / name).read_text() == (SAMPLE / name).read_text()


def test_the_sample_has_new_items_and_tastes():
    items = duckdb.read_csv(SAMPLE / "items.csv").df().set_index("item_id")
    log = duckdb.read_csv(SAMPLE / "interactions.csv").df().join(items, on="item_id")
    likes = log[log.rating >= 4]
    favourite_share = likes.groupby("user_id").department.agg(
        lambda departments: departments.value_counts(normalize=True).iloc[0]
    )

    assert items.title.is_unique
    assert (~items.index.isin(log.item_id)).sum() == N_NEW
    assert (log.timestamp >= log.release_date).all()
    # With no taste, one of eight departments would hold about a quarter of a shopper's likes.
    assert favourite_share.mean() > 0.5
