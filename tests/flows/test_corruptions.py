"""Good inputs are corrupted in one place. The run must stop, or give nearly the same lists.

FIRSTLIGHT_CORRUPTIONS=400 runs that many cases under the default method, in some minutes.
"""

import os

import numpy as np
import pytest

from firstlight.tasks.core.errors import InputError
from tests.flows.nights import Nights, make_shop, overlap, with_cell

MANY = int(os.environ.get("FIRSTLIGHT_CORRUPTIONS", "0"))
ODD_CELLS = [
    *("", " ", "NULL", "n/a", "?", "true", '"', "a,b", "é" * 300),
    *("0", "-1", "6", "99", "1e9", "9,99", "2.5", "inf"),
    *("2024", "1970-01-01", "2024-09-30", "2099-01-01 00:00:00", "31/12/2024", "1719792000000"),
]
COLUMN_FAULTS = {
    "dropped": lambda table, name, random: table.drop(columns=name),
    "renamed": lambda table, name, random: table.rename(columns={name: "field_7"}),
    "blank": lambda table, name, random: table.assign(**{name: ""}),
    "constant": lambda table, name, random: table.assign(**{name: table[name][0]}),
    "shuffled": lambda table, name, random: table.assign(**{name: random.permutation(table[name])}),
    "slipped": lambda table, name, random: table.assign(**{name: np.roll(table[name], 1)}),
    "copied": lambda table, name, random: table.assign(**{name: table[random.choice(list(table))]}),
    "suffixed": lambda table, name, random: table.assign(**{name: table[name].astype(str) + "0"}),
}
ID_FORMS = ["{}.0", "{:08d}", "ID-{}", " {} ", "{:,}", "{:.2e}", "{:x}", "{}1"]


def corrupt_cell(table, random):
    row, name = random.integers(len(table)), random.choice(list(table))
    value = ODD_CELLS[random.integers(len(ODD_CELLS))]
    return with_cell(table, row, name, value), f"{name} of row {row} is {value[:20]!r}"


def corrupt_column(table, random):
    fault, name = random.choice(list(COLUMN_FAULTS)), random.choice(list(table))
    return COLUMN_FAULTS[fault](table, name, random), f"{name} is {fault}"


def corrupt_ids(table, random):
    name = random.choice([name for name in table if name.endswith("_id")])
    form, share = str(random.choice(ID_FORMS)), random.choice([0.05, 0.2, 0.5, 1])
    rows = table.index[int((1 - share) * len(table)) :]
    changed = with_cell(table, rows, name, table[name][rows].map(form.format))
    return changed, f"the last {share:.0%} of {name} are written as {form!r}"


def truncate(table, random):
    text = table.to_csv(index=False)
    cut = text[: int(len(text) * random.random() ** 0.4)]
    cut = cut[: cut.rfind("\n") + 1] if random.random() < 0.7 else cut
    return cut, f"cut to {len(cut) / len(text):.0%}"


@pytest.fixture(scope="module")
def good_night(tmp_path_factory):
    chosen = {} if MANY else {"method": "im-ibcf"}
    nights = Nights(tmp_path_factory.mktemp("good"), *make_shop(), chosen)
    nights.run()
    return nights


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(MANY or 12))
def test_a_corrupted_night_stops_or_gives_nearly_the_same_lists(good_night, tmp_path, seed):
    random, nights = np.random.default_rng(seed), good_night.copied_to(tmp_path)
    corrupt = (corrupt_cell, corrupt_column, corrupt_ids, truncate)[seed % 4]
    name = random.choice(["log", "items"])
    corrupted, fault = corrupt(getattr(nights, name), random)
    before, last = nights.lists(), nights.latest

    try:
        lists = nights.run(**{name: corrupted})
    except InputError as error:
        lists = None
        print(f"Stopped, as {name} has {fault}: {error}")

    if lists is None:
        assert nights.latest == last
    else:
        if corrupt is corrupt_ids and name == "items":
            # Only the catalogue names a new item, so under its new id it is still the same pick.
            old_ids = {
                str(new): str(old)
                for new, old in zip(corrupted.item_id, nights.items.item_id, strict=True)
            }
            lists = {(user, old_ids.get(item, item)) for user, item in lists}
        assert overlap(before, lists) >= 0.7, f"{name}: {fault}"


@pytest.mark.slow
def test_dates_added_that_all_fall_back_to_one_old_day_stop_the_run(good_night, tmp_path):
    nights = good_night.copied_to(tmp_path)
    with pytest.raises(InputError, match="16 of the last run's 16 new items now have an earlier"):
        nights.run(items=nights.items.assign(added_at="2023-05-20"))
