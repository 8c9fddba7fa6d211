"""Translate the business rules into blocked pairs, cap keys and marks on users and items."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.models.inputs import Candidates
from firstlight.tasks.ranking.arms import is_control
from firstlight.tasks.ranking.caps import GROUP, cap_column, cap_keys
from firstlight.tasks.ranking.never_show import banned_outright
from firstlight.tasks.ranking.records import Constraints, Eligibility
from firstlight.tasks.ranking.settings import ConstraintSettings
from firstlight.tasks.ranking.variety import item_profiles


def constrain(
    eligibility: Eligibility,
    candidates: Candidates,
    columns: pa.Table,
    history: Interactions,
    user_ids: pa.ChunkedArray,
    trending: np.ndarray,
    settings: ConstraintSettings,
    catalogue_items: pa.Table | None = None,
) -> Constraints:
    """Apply every rule to these users and candidates.

    Args:
        columns: The catalogue's columns that caps count by, one row for each candidate.
        history: The users' interactions, by catalogue row.
        trending: (n_candidates,) scores for the control's lists.
        catalogue_items: As `Catalogue.items`, for the products of what the users have.
    """
    bans, item_ids = eligibility.bans, candidates.items["item_id"]
    blocked = seen_pairs(history, candidates.catalogue_rows)
    if len(bans):
        blocked += listed_pairs(bans, user_ids, item_ids)
    gets_list = ~banned_outright(bans, "user_id", user_ids)
    in_control = is_control(user_ids, settings.control_share, settings.seed)
    caps = [(_cap_values(name, candidates, columns), settings.cap) for name in settings.cap_by]
    if catalogue_items is not None and "product_id" in candidates.items.column_names:
        products = candidates.items["product_id"]
        blocked += sibling_pairs(history, catalogue_items["product_id"], products)
        if pc.count_distinct(products).as_py() < pc.count(products).as_py():
            caps.append((products, 1))
    keys = np.array([cap_keys(values) for values, _ in caps], np.int32)
    constraints = replace(
        Constraints.blocking(blocked),
        cap_keys=np.ascontiguousarray(keys.reshape(len(caps), len(item_ids)).T),
        caps=np.array([cap for _, cap in caps], np.int64),
        is_released=eligibility.is_released,
        gets_list=gets_list,
        joins_audiences=gets_list & ~in_control & eligibility.is_eligible_user,
        is_control=in_control,
        trending=trending,
        hidden_rows=eligibility.hidden_rows,
    )
    if settings.variety and settings.method == "blend":
        return replace(constraints, profiles=item_profiles(candidates.features))
    return constraints


def seen_pairs(history: Interactions, catalogue_rows: np.ndarray) -> sp.csr_array:
    """Return (n_users, n_candidates), true where the user has any interaction with the item."""
    if (catalogue_rows < 0).all():
        return sp.csr_array((history.n_users, len(catalogue_rows)), dtype=bool)
    # The extra entry takes the arrivals, whose row is -1.
    positions = np.full(history.n_items + 1, -1, np.int32)
    positions[catalogue_rows] = np.arange(len(catalogue_rows))
    bare = Interactions(
        history.n_items, history.user_keys, history.indptr, history.item_rows, history.is_like
    )
    seen = bare.renumbered(positions, len(catalogue_rows))
    return seen.matrix(np.ones(len(seen.item_rows), np.float32)).astype(bool)


def sibling_pairs(
    history: Interactions, catalogue_products: pa.ChunkedArray, products: pa.ChunkedArray
) -> sp.csr_array:
    """Return (n_users, n_candidates), true where the user has any variant of the candidate."""

    def members(keys: pa.ChunkedArray) -> sp.csr_array:
        codes = pc.index_in(keys, products, skip_nulls=True).fill_null(-1).to_numpy()
        rows = np.flatnonzero(codes >= 0)
        entries = (np.ones(len(rows), bool), (rows, codes[rows]))
        return sp.csr_array(entries, (len(keys), len(products)))

    owned = members(catalogue_products)
    relatives = np.flatnonzero(np.diff(owned.indptr))
    return seen_pairs(history, relatives) @ owned[relatives] @ members(products).T


def listed_pairs(pairs: pa.Table, user_ids: pa.Array, item_ids: pa.Array) -> sp.csr_array:
    """Return (len(user_ids), len(item_ids)), non-zero for the pairs whose ids are both there."""
    rows = pa.table(
        [pc.index_in(pairs["user_id"], user_ids), pc.index_in(pairs["item_id"], item_ids)],
        ["user", "item"],
    ).drop_null()
    coordinates = (rows["user"].to_numpy(), rows["item"].to_numpy())
    return sp.csr_array((np.ones(len(rows), bool), coordinates), (len(user_ids), len(item_ids)))


def _cap_values(name: str, candidates: Candidates, columns: pa.Table) -> pa.Array:
    if name == GROUP:
        return pa.array(candidates.placement.group_ids)
    return columns[cap_column(columns.schema, name)].cast(pa.large_string())
