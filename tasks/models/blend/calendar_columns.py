"""Find the numbers that merely grow with the log, such as a time of publication or a serial number.

Every new item lies beyond the known ones in such a column, so it says when an item came and not who
likes it. Taken as content, it would make all new items look alike, and like the latest known ones.
"""

import numpy as np

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.features.records import Features

_MIN_CORRELATION = 0.9
_MIN_LAUNCHES = 30
# Items that were there when the log began are all first seen at its start.
_OPENING_SHARE = 0.1


def calendar_columns(history: Interactions, features: Features) -> list[str]:
    """Name the columns whose order is that in which the items were first seen, or its reverse."""
    columns = list(features.kinds)
    names = [columns[column] for column in features.number_columns]
    places = [at for at, name in enumerate(names) if features.kinds[name] in ("number", "date")]
    if history.first_times is None or not places:
        return []
    never = np.iinfo(np.int64).max
    firsts = history.first_seen(never)
    start, end = firsts.min(), history.first_times.max()
    launches = np.flatnonzero((firsts > start + _OPENING_SHARE * (end - start)) & (firsts < never))
    by_time = features.numbers[launches[np.argsort(firsts[launches], kind="stable")]]
    return [names[place] for place in places if _follows_its_order(by_time[:, place])]


def _follows_its_order(quantiles: np.ndarray) -> bool:
    present = quantiles[~np.isnan(quantiles)]
    if len(present) < _MIN_LAUNCHES or present.min() == present.max():
        return False
    return bool(abs(np.corrcoef(present, np.arange(len(present)))[0, 1]) >= _MIN_CORRELATION)
