"""A model in memory: it finds the users and items that are asked about, and answers for them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import gettempdir

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from firstlight.tasks.core.dataset import Dataset
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.models.base import Predictor
from firstlight.tasks.models.inputs import Candidates, Today
from firstlight.tasks.models.trending import trending_scores
from firstlight.tasks.outputs.tables import rows
from firstlight.tasks.ranking.eligibility import find_eligibility, judge_now
from firstlight.tasks.ranking.records import Eligibility
from firstlight.tasks.serving.pool import Pool, Users
from firstlight.tasks.serving.saved import ModelParts
from firstlight.tasks.serving.settings import RecommenderSettings


class Answers:
    """A model in memory. What is costly is computed when it is first needed, and then kept."""

    def __init__(self, parts: ModelParts, settings: RecommenderSettings) -> None:
        self.parts, self.settings = parts, settings
        catalogue, user_ids = parts.catalogue, parts.users["user_id"]
        dataset = Dataset(parts.users, parts.history, catalogue)
        self.today = Today.of(
            parts.known, dataset, parts.features, parts.neighbours, parts.placement
        )
        is_wanted = catalogue.is_new | (settings.candidates == "all")
        self._eligibility = self._admit(self.today.catalogue, parts.item_columns, is_wanted)
        self._logged = Users(user_ids, self.today.interactions, parts.eligibility.is_eligible_user)
        self._user_index = _index(user_ids)
        self._newcomer_index = _index(
            parts.newcomers.users["user_id"] if parts.newcomers else user_ids[:0]
        )

    @cached_property
    def pool(self) -> Pool:
        """The catalogue's own candidates."""
        return self._pool(self.today.catalogue, self.parts.item_columns, self._eligibility)

    def pool_of_arrivals(
        self, arrivals: Candidates, columns: pa.Table, *, for_audiences: bool = False
    ) -> Pool:
        """Make the arrivals that the business rules admit the only candidates."""
        own = self._admit(arrivals, columns, np.ones(arrivals.n_items, bool))
        return self._pool(
            arrivals,
            columns,
            replace(own, hidden_rows=self._eligibility.hidden_rows),
            for_audiences,
        )

    def recommend(
        self, pool: Pool, user_ids: list[str] | None, given: Users | None = None
    ) -> pa.Table:
        """Return lists for these ids in their order, each from the best that is known of them."""
        if user_ids is None and given:
            return pool.lists_of_others(given)
        if user_ids is None:
            everyone = np.arange(len(self._newcomer_index))
            newcomers = [pool.lists_of_newcomers(everyone)] if len(everyone) else []
            return _joined([pool.lists_of_logged(None), *newcomers])

        sources: list[tuple[pd.Index, Callable[[np.ndarray], pa.Table]]] = [
            (self._user_index, pool.lists_of_logged),
            (self._newcomer_index, pool.lists_of_newcomers),
        ]
        if given:
            sources.insert(0, (_index(given.ids), lambda at: pool.lists_of_others(given.at(at))))
        tables, waiting = [], pd.Index(user_ids, dtype=object)
        for index, lists_at in sources:
            if len(waiting) and (is_found := (at := index.get_indexer(waiting)) >= 0).any():
                tables.append(lists_at(at[is_found]))
                waiting = waiting[~is_found]
        if len(waiting) or not tables:
            tables.append(pool.lists_of_others(self.without_history(waiting.tolist())))
        return tables[0] if len(tables) == 1 else rows_for(_joined(tables), "user_id", user_ids)

    def audience(self, item_ids: list[str] | None) -> pa.Table:
        """Return the audiences of some of the catalogue's candidates, or of all."""
        if item_ids is None:
            return self.pool.audiences
        eligibility = self._eligibility
        is_asked = np.isin(eligibility.candidates, asked := self._catalogue_rows(item_ids))
        for position in np.flatnonzero(~np.isin(asked, eligibility.candidates))[:1]:
            raise InputError(
                f"item_ids: {item_ids[position]!r} has no audience, because it is not new, or a "
                "business rule keeps it out. To take in every item, pass candidates='all'."
            )
        if self.settings.max_audiences:  # Who is in one audience then depends on all the others.
            return rows_for(self.pool.audiences, "item_id", item_ids)
        narrowed = replace(
            eligibility,
            candidates=eligibility.candidates[is_asked],
            is_released=eligibility.is_released[is_asked],
        )
        pool = self._pool(
            self.today.catalogue, self.parts.item_columns, narrowed, for_audiences=True
        )
        return rows_for(pool.audiences, "item_id", item_ids)

    def similar(self, items: Candidates) -> pa.Table:
        ids = items.items["item_id"]
        names = rows.Names.of(self._logged.ids, self.today.catalogue.items, ids)
        neighbours, hidden_rows = self._predictor.similar(items), self._eligibility.hidden_rows
        return pa.concat_tables(
            rows.similar_item_rows(neighbours, names.candidates, hidden_rows, names)
        )

    def catalogue_items(self, item_ids: list[str] | None) -> Candidates:
        catalogue = self.today.catalogue
        return catalogue if item_ids is None else catalogue.of_items(self._catalogue_rows(item_ids))

    @cached_property
    def _predictor(self) -> Predictor:
        return self.parts.method.predictor(self.today)

    def _admit(self, items: Candidates, columns: pa.Table, is_wanted: np.ndarray) -> Eligibility:
        """Apply the rules about items as of this moment. Fitting applied those about users."""
        settings = self.settings.model_copy(update={"eligible_users": None})
        nobody, scratch = self.parts.users["user_id"][:0], Path(gettempdir())
        verdicts = judge_now(columns, items.added_times, nobody, None, settings, scratch)
        bans = self.parts.eligibility.bans
        return find_eligibility(items.items["item_id"], is_wanted, verdicts, bans)

    def _pool(
        self,
        items: Candidates,
        columns: pa.Table,
        eligibility: Eligibility,
        for_audiences: bool = False,
    ) -> Pool:
        predictor = self._predictor
        candidates = items.of_items(eligibility.candidates)
        return Pool(
            candidates,
            columns.take(eligibility.candidates),
            eligibility,
            trending_scores(self.today, candidates),
            (predictor.audience_scorer if for_audiences else predictor.scorer)(candidates),
            self.today.catalogue.items,
            self._logged,
            self.parts.newcomers,
            self.settings,
        )

    def _catalogue_rows(self, item_ids: list[str]) -> np.ndarray:
        found = _rows_of(item_ids, self.today.catalogue.items["item_id"])
        for position in np.flatnonzero(found < 0)[:1]:
            raise InputError(
                f"item_ids: the model's catalogue has no item {item_ids[position]!r}. "
                "Pass its row as new_items."
            )
        return found

    def without_history(self, user_ids: list[str]) -> Users:
        count = len(user_ids)
        history = self._logged.history.of_nobody(count)
        return Users(
            pa.chunked_array([user_ids], self._logged.ids.type), history, np.zeros(count, bool)
        )


def rows_for(table: pa.Table, column: str, ids: list[str]) -> pa.Table:
    """Keep the rows of these ids, in the ids' order."""
    positions = pc.index_in(table[column], pa.array(ids, pa.string())).fill_null(-1).to_numpy()
    order = np.argsort(positions, kind="stable")
    return table.take(order[positions[order] >= 0])


def _rows_of(ids: list[str], among: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(pc.index_in(pa.array(ids, pa.string()), among).fill_null(-1))


def _index(ids: pa.ChunkedArray) -> pd.Index:
    """Return what finds ids without hashing all of them again at each call."""
    index: pd.Index = pd.Index(ids.to_pylist(), dtype=object)
    return index


def _joined(tables: list[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables, promote_options="permissive")
