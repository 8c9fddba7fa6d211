"""Lists and audiences in memory, from the same functions that the stages call."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from firstlight.tasks.core.dataset import Interactions
from firstlight.tasks.models.base import Scorer
from firstlight.tasks.models.inputs import Candidates
from firstlight.tasks.models.newcomers import Newcomers
from firstlight.tasks.models.visitors import for_visitors
from firstlight.tasks.outputs.tables import rows
from firstlight.tasks.outputs.tables.settings import ExportSettings
from firstlight.tasks.ranking.audiences import explain_audiences, with_maximum_audiences
from firstlight.tasks.ranking.constraints import constrain
from firstlight.tasks.ranking.exposure import with_minimum_exposure
from firstlight.tasks.ranking.ranker import Ranker
from firstlight.tasks.ranking.records import Constraints, Eligibility, Lists


@dataclass(frozen=True)
class Users:
    """Some users, their interactions by catalogue row, and whether each may join an audience."""

    ids: pa.ChunkedArray
    history: Interactions
    is_eligible: np.ndarray

    def at(self, rows: np.ndarray) -> Self:
        return type(self)(self.ids.take(rows), self.history.of_users(rows), self.is_eligible[rows])


@dataclass(frozen=True)
class Pool:
    """Candidates that are ready to be ranked for any users, under the business rules.

    Attributes:
        columns: What caps count by, one row for each candidate.
        catalogue: The ids and titles by which reasons name a user's items.
        logged: The users of the model's own log.
        newcomers: The users outside it whose attributes make better lists than the default.
    """

    candidates: Candidates
    columns: pa.Table
    eligibility: Eligibility
    trending: np.ndarray
    scorer: Scorer
    catalogue: pa.Table
    logged: Users
    newcomers: Newcomers | None
    settings: ExportSettings

    def lists_of_logged(self, user_rows: np.ndarray | None) -> pa.Table:
        """Return the recommendations for these users of the log, or for all of them."""
        if user_rows is None:
            return self._rows(self._all_lists, self.logged.ids, self._ranker.constraints)
        users = self.logged.at(user_rows)
        if not self.settings.min_exposure:
            return self.lists_of(users, self._constraints_of_logged(user_rows))
        # Which lists an item is promoted into depends on everybody's.
        lists = self._all_lists.of_users(user_rows)
        return self._rows(lists, users.ids, self._ranker.constraints.of_users(user_rows))

    def lists_of(self, users: Users, constraints: Constraints | None = None) -> pa.Table:
        constraints = constraints or self._constraints(users)
        lists, _ = Ranker(self.scorer, users.history, constraints).rank(self.settings.top, 0)
        return self._rows(lists, users.ids, constraints)

    def lists_of_others(self, users: Users) -> pa.Table:
        """Rank for users outside the log. One whom the method cannot score gets what trends."""
        constraints = self._constraints(users)
        has_histories = np.diff(users.history.indptr).all()
        ranker = Ranker(
            self.scorer if has_histories else self._for_visitors, users.history, constraints
        )
        lists, _ = ranker.rank(self.settings.top, 0)
        if (is_empty := lists.candidates[:, 0] < 0).any():
            plain = replace(constraints, is_control=constraints.is_control | is_empty)
            lists, _ = replace(ranker, constraints=plain).rank(self.settings.top, 0)
        return self._rows(lists, users.ids, constraints)

    def lists_of_newcomers(self, rows: np.ndarray) -> pa.Table:
        """Rank from their attributes, for these rows of `newcomers`."""
        assert self.newcomers is not None
        history = self.newcomers.histories(self.logged.history).of_users(rows)
        users = Users(
            self.newcomers.users["user_id"].take(rows), history, np.zeros(len(rows), bool)
        )
        return replace(self, scorer=self._for_newcomers).lists_of(users)

    def default_list(self) -> pa.Table:
        nobody = self.logged.at(np.zeros(0, int))
        ranker = Ranker(self.scorer, self.logged.history, self._constraints(nobody))
        lists = ranker.default_list(self.settings.top)
        return pa.concat_tables(rows.default_list_rows(lists, self._names(nobody.ids)))

    @cached_property
    def audiences(self) -> pa.Table:
        ranker, maximum = self._ranker, self.settings.max_audiences
        audiences = ranker.audiences(self.settings.audience_size)
        if maximum:
            audiences = with_maximum_audiences(ranker, audiences, maximum)
        reasons = explain_audiences(ranker, audiences)
        return pa.concat_tables(
            rows.audience_rows(audiences, reasons, self._names(self.logged.ids))
        )

    @cached_property
    def _for_visitors(self) -> Scorer:
        log = self.logged.history
        return for_visitors(self.scorer, log) if self.candidates.n_items else self.scorer

    @cached_property
    def _for_newcomers(self) -> Scorer:
        if self.newcomers is None or not self.candidates.n_items:
            return self.scorer
        return self.newcomers.scorer(self.scorer, self.logged.history)

    @cached_property
    def _ranker(self) -> Ranker:
        return Ranker(self.scorer, self.logged.history, self._constraints(self.logged))

    @cached_property
    def _all_lists(self) -> Lists:
        lists, _ = self._ranker.rank(self.settings.top, 0)
        if not self.settings.min_exposure:
            return lists
        is_new, item_ids = self.candidates.is_new, self.candidates.items["item_id"].to_pylist()
        return with_minimum_exposure(
            self._ranker, lists, is_new, item_ids, self.settings.min_exposure
        )

    def _constraints_of_logged(self, user_rows: np.ndarray) -> Constraints | None:
        """Cut them from everybody's, but for arrivals, which are ranked once and then dropped."""
        is_lasting = (self.candidates.catalogue_rows >= 0).all()
        return self._ranker.constraints.of_users(user_rows) if is_lasting else None

    def _constraints(self, users: Users) -> Constraints:
        eligibility = replace(self.eligibility, is_eligible_user=users.is_eligible)
        return constrain(
            eligibility,
            self.candidates,
            self.columns,
            users.history,
            users.ids,
            self.trending,
            self.settings,
            self.catalogue,
        )

    def _names(self, user_ids: pa.ChunkedArray) -> rows.Names:
        return rows.Names.of(user_ids, self.catalogue, self.candidates.items["item_id"])

    def _rows(self, lists: Lists, user_ids: pa.ChunkedArray, constraints: Constraints) -> pa.Table:
        names = self._names(user_ids)
        return pa.concat_tables(rows.recommendation_rows(lists, constraints.is_control, names))
