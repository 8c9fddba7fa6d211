"""The fitted model as one object, for notebooks and services. See docs/python.md."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any, Self

import pandas as pd
import pyarrow as pa

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.libraries import single_threaded_libraries
from firstlight.tasks.core.resources import limited_to
from firstlight.tasks.core.settings import ResourceSettings
from firstlight.tasks.ingest.readers.frames import TableLike, as_arrow, frame_source, is_location
from firstlight.tasks.ingest.readers.locating import locate_source
from firstlight.tasks.ingest.readers.sources import Source
from firstlight.tasks.ingest.settings import SourceSettings
from firstlight.tasks.models.inputs import Candidates
from firstlight.tasks.models.registry import METHODS
from firstlight.tasks.ranking.never_show import located_bans, read_never_show
from firstlight.tasks.serving.answers import Answers, rows_for
from firstlight.tasks.serving.arrivals import (
    VISITOR,
    as_id_list,
    as_log,
    read_arrivals,
    read_catalogue_rows,
    read_histories,
)
from firstlight.tasks.serving.messages import errors_with_arguments, validated, with_arguments
from firstlight.tasks.serving.pool import Pool, Users
from firstlight.tasks.serving.saved import (
    ModelCard,
    ModelParts,
    SavedModel,
    read_parts,
    saved_paths,
    write_model,
)
from firstlight.tasks.serving.settings import require_answering_only, settings_to_save
from firstlight.tasks.serving.training import fit_in_memory

Ids = Iterable[object] | str | int


class Recommender:
    """Recommends new items. Keyword arguments are the settings of docs/settings.md.

    Tables are pandas, Polars or Arrow frames, lists of dicts, or anything that a flag takes.
    Results are pandas frames, in which ids are text. Once fitted or loaded, a model never
    changes, and may be asked from several threads at once.

    Attributes:
        notes: What reading and fitting had to say, such as how each column was read.
        findings: What the method measured, such as each column's worth.
    """

    def __init__(self, **settings: Any) -> None:
        self.settings = validated(settings)
        self.notes: list[str] = []
        self.findings: dict[str, Any] = {}
        self._fitted: tuple[Answers, ModelCard] | None = None

    def __repr__(self) -> str:
        chosen = self.settings.model_dump(mode="json", exclude_defaults=True)
        return f"Recommender({', '.join(f'{name}={value!r}' for name, value in chosen.items())})"

    def fit(
        self,
        interactions: TableLike = None,
        items: TableLike = None,
        users: TableLike = None,
        *,
        attributes: Sequence[TableLike] | TableLike = None,
    ) -> Self:
        """Fit on a log and a catalogue, with any users and long tables. Return this model."""
        is_several = isinstance(attributes, list | tuple) and not any(
            isinstance(each, dict) for each in attributes
        )
        long_tables = attributes if attributes is None or is_several else [attributes]
        tables = {
            "interactions": interactions,
            "items": items,
            "users": users,
            "attributes": long_tables,
        }
        with self._working():
            given = {name: table for name, table in tables.items() if table is not None}
            self._hold(*fit_in_memory(given, self.settings))
        return self

    def recommend(
        self, user_ids: Ids | None = None, *, new_items: TableLike = None, history: TableLike = None
    ) -> pd.DataFrame:
        """Return lists, with the columns of recommendations.parquet.

        Args:
            user_ids: Whose lists. Default: everybody in `history`, or else in the model's log.
                A user who is in neither gets the default list.
            new_items: Catalogue rows, which are then the only candidates.
            history: A log, or one visit's item ids. It stands for all that is known of its users.
        """
        with self._working():
            ids = None if user_ids is None else as_id_list(user_ids, "user_ids")
            given = None if history is None else self._histories(history)
            return self._with_run_id(self._answers.recommend(self._pool(new_items), ids, given))

    def audience(self, item_ids: Ids | None = None, *, new_items: TableLike = None) -> pd.DataFrame:
        """Return the users for each candidate, with the columns of audiences.parquet."""
        with self._working():
            ids = None if item_ids is None else as_id_list(item_ids, "item_ids")
            if new_items is None:
                return self._with_run_id(self._answers.audience(ids))
            pool = self._answers.pool_of_arrivals(*self._arrivals(new_items), for_audiences=True)
            return self._with_run_id(_only(pool.audiences, ids))

    def similar(self, item_ids: Ids | None = None, *, new_items: TableLike = None) -> pd.DataFrame:
        """Return each item's most similar others, with the columns of similar_items.parquet."""
        with self._working():
            answers, ids = (
                self._answers,
                None if item_ids is None else as_id_list(item_ids, "item_ids"),
            )
            if new_items is None:
                return _frame(answers.similar(answers.catalogue_items(ids)))
            return _frame(_only(answers.similar(self._arrivals(new_items)[0]), ids))

    def default_list(self, *, new_items: TableLike = None) -> pd.DataFrame:
        """Return the list for an unknown visitor, with the columns of default_list.parquet."""
        with self._working():
            return _frame(self._pool(new_items).default_list())

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the model to a new or empty folder, or in place of a model saved there."""
        with self._working():
            card = self._card.model_copy(update={"settings": settings_to_save(self.settings)})
            findings = self.findings | {"notes": self.notes}
            write_model(Path(folder).expanduser().resolve(), self._answers.parts, findings, card)

    @classmethod
    def load(cls, folder: str | PathLike[str], **settings: Any) -> Self:
        """Read a saved model. Keywords change its lists' lengths, business rules or resources."""
        with errors_with_arguments():
            saved = SavedModel.at(Path(folder).expanduser())
            model = cls(**saved.card.settings | settings)
            require_answering_only(settings)
        with model._working():
            parts, findings = read_parts(saved_paths(saved.folder))
            parts = replace(parts, encoder=parts.encoder.reading_from(model.settings.text_model))
            if "never_show" in settings:
                with located_bans(model.settings.never_show) as source:
                    bans = read_never_show(source, Path(gettempdir()))
                parts = replace(parts, eligibility=replace(parts.eligibility, bans=bans))
            model._hold(parts, saved.card, findings)
        return model

    def _hold(self, parts: ModelParts, card: ModelCard, findings: dict[str, Any]) -> None:
        self._fitted = Answers(parts, self.settings), card
        self.notes = [with_arguments(note) for note in findings["notes"]]
        self.findings = {name: each for name, each in findings.items() if name != "notes"}

    @property
    def _answers(self) -> Answers:
        return self._require_fitted()[0]

    @property
    def _card(self) -> ModelCard:
        return self._require_fitted()[1]

    def _require_fitted(self) -> tuple[Answers, ModelCard]:
        if self._fitted is None:
            raise InputError(
                "This Recommender is not fitted. Call fit(interactions, items), or take a saved "
                "one from Recommender.load(folder)."
            )
        return self._fitted

    @contextmanager
    def _working(self) -> Iterator[None]:
        limits = ResourceSettings.taken_from(self.settings)
        with errors_with_arguments(), limited_to(limits), single_threaded_libraries():
            yield

    def _pool(self, new_items: TableLike) -> Pool:
        answers = self._answers
        if new_items is None:
            return answers.pool
        return answers.pool_of_arrivals(*self._arrivals(new_items))

    def _arrivals(self, new_items: TableLike) -> tuple[Candidates, pa.Table]:
        answers = self._answers
        if is_location(new_items):
            with TemporaryDirectory() as folder:
                source = self._source("new-items", new_items, Path(folder))
                rows = read_catalogue_rows(
                    source, answers.parts.schema, self.settings, Path(folder)
                )
        else:
            rows = as_arrow(new_items, "new_items")
        interrelated = METHODS[self.settings.method].interrelated
        return read_arrivals(rows, answers.parts, answers.today, interrelated=interrelated)

    def _histories(self, history: TableLike) -> Users:
        columns = self._card.log_columns
        with TemporaryDirectory() as folder:
            scratch = Path(folder)
            if is_location(history):
                source = self._source("history", history, scratch)
            else:
                if not (rows := as_log(history, columns)).num_rows:
                    return self._answers.without_history([VISITOR])
                source = frame_source(rows, "history", scratch / "history.parquet")
            return read_histories(source, self._answers.today, self.settings, columns, scratch)

    def _source(self, name: str, location: str | PathLike[str], scratch: Path) -> Source:
        """Find the files as a log's are found. No other setting, such as a header, is theirs."""
        chosen = SourceSettings(interactions=fspath(location), encoding=self.settings.encoding)
        assert chosen.interactions is not None
        source = locate_source(name, chosen.interactions, chosen, scratch / f"{name}.parquet")
        return replace(source, flag=None)

    def _with_run_id(self, table: pa.Table) -> pd.DataFrame:
        run_id = pa.scalar(self._card.run_id, pa.string())
        return _frame(table.append_column("run_id", pa.repeat(run_id, table.num_rows)))


def _only(table: pa.Table, item_ids: list[str] | None) -> pa.Table:
    return table if item_ids is None else rows_for(table, "item_id", item_ids)


def _frame(table: pa.Table) -> pd.DataFrame:
    frame: pd.DataFrame = table.to_pandas(use_threads=False)
    return frame
