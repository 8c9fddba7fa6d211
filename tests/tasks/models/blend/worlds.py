"""Synthetic shops in which one thing is known to decide what people like."""

import numpy as np
import pandas as pd

N_TASTES, N_KNOWN, N_NEW, N_USERS = 4, 240, 40, 200
ITEM_NUMBERS = np.arange(N_KNOWN + N_NEW)


def departments():
    """Item n belongs to taste n % 4, and its department says so."""
    tastes = ITEM_NUMBERS % N_TASTES
    return pd.DataFrame(
        {"item_id": ITEM_NUMBERS.astype(str), "department": [f"d{taste}" for taste in tastes]}
    )


def is_own_taste():
    """(n_users, n_items). User n has taste n % 4."""
    return np.arange(N_USERS)[:, None] % N_TASTES == ITEM_NUMBERS % N_TASTES


def drawn(chances, **cells):
    """Draw a log from (n_users, n_items) chances. Return its known part and its hidden part."""
    users, items = np.nonzero(np.random.default_rng(0).random(chances.shape) < chances)
    log = pd.DataFrame({"user_id": users.astype(str), "item_id": items.astype(str)})
    log = log.assign(**{name: values[users, items] for name, values in cells.items()})
    return log[items < N_KNOWN], log[items >= N_KNOWN]


def with_probe(log, items, **cells):
    """Add the user "probe", who has these items."""
    probe = pd.DataFrame({"user_id": "probe", "item_id": [str(item) for item in items], **cells})
    return pd.concat([log, probe])


def of_taste(taste, count, skip=0):
    return [taste + N_TASTES * (skip + each) for each in range(count)]
