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


DAY, START, N_DAYS = 86_400, 1_700_006_400, 210


def launches(seed=0, fade_days=10, n_users=300):
    """Two items come out each day. Their attributes say nothing of who likes them, or how many do.

    Return every like with its day, and the catalogue. Item n has taste n % 4.
    """
    generator = np.random.default_rng(seed)
    numbers = np.arange(2 * N_DAYS)
    is_own = np.arange(n_users)[:, None] % N_TASTES == numbers % N_TASTES
    appeal = generator.lognormal(0, 0.6, len(numbers))
    users, items = np.nonzero(generator.random(is_own.shape) < np.where(is_own, 0.2, 0.01) * appeal)
    days = items // 2 + generator.exponential(fade_days, len(items))
    log = pd.DataFrame({"user_id": users.astype(str), "item_id": items.astype(str)})
    catalogue = pd.DataFrame(
        {
            "item_id": numbers.astype(str),
            "colour": generator.choice(["red", "green", "blue"], len(numbers)),
            "added_at": pd.to_datetime(START + numbers // 2 * DAY, unit="s"),
        }
    )
    return log.assign(timestamp=START + (days * DAY).astype(int)), catalogue


def night_of(log, catalogue, day=N_DAYS - 7):
    """Cut at a midnight. Return the past, the catalogue as it stood, and the coming week."""
    midnight = START + day * DAY
    week = log[log["timestamp"].between(midnight, midnight + 7 * DAY)]
    is_out = catalogue["added_at"] <= pd.to_datetime(midnight, unit="s")
    return log[log["timestamp"] < midnight], catalogue[is_out], week
