import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from firstlight.tasks.recommender import Recommender


def test_a_score_is_the_sum_of_tf_idf_cosines_and_the_reason_is_the_largest():
    rng = np.random.default_rng(0)
    tags = [[f"t{n}" for n in rng.choice(8, 3, replace=False)] for _ in range(40)]
    brands = [f"b{n}" for n in rng.integers(4, size=40)]
    items = pd.DataFrame({"item_id": range(40), "tags": tags, "brand": brands})
    log = pd.DataFrame({"user_id": np.arange(30) % 5, "item_id": range(30), "rating": [5, 1] * 15})

    lists = Recommender(method="content").fit(log, items).recommend()

    columns = (tags, [[brand] for brand in brands])
    blocks = [TfidfVectorizer(analyzer=list).fit(x[:30]).transform(x).toarray() for x in columns]
    vectors = normalize(np.hstack(blocks))
    cosines = vectors @ vectors.T
    likes = log.query("rating == 5").groupby("user_id").item_id.agg(list)
    assert len(lists) == 5 * 10
    for row in lists.itertuples():
        item, liked = int(row.item_id), likes[int(row.user_id)]
        assert np.isclose(row.score, cosines[item, liked].sum(), atol=1e-5)
        if row.score:
            assert np.isclose(cosines[item, int(row.because_item_id)], cosines[item, liked].max())
