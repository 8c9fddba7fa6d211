"""The settings of a model, and those that a later run takes over from a saved one."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field

from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.settings import ResourceSettings, StageSettings
from firstlight.tasks.ingest.settings import IngestSettings, SourceSettings
from firstlight.tasks.models.settings import FitSettings
from firstlight.tasks.outputs.tables.settings import ExportSettings


class SavedModelSettings(StageSettings, frozen=True):
    model: Path | None = Field(
        None,
        description="A saved model, such as firstlight-out/latest/model. A run then scores its "
        "inputs with it, and fits nothing.",
    )


# Pydantic's mypy plugin leaves copies of its own methods on these bases, which mypy then compares.
class RecommenderSettings(  # type: ignore[misc, unused-ignore]
    ExportSettings, FitSettings, IngestSettings, ResourceSettings, frozen=True
):
    """Everything that shapes a model and its answers, from the inputs to the business rules."""


Chosen = TypeVar("Chosen", bound=RecommenderSettings)

# Where the inputs were, and what the machine had, mean nothing to another run. The Encoder
# remembers its text model, and only a user who names one again allows a download.
_NOT_SAVED = {*SourceSettings.model_fields, *ResourceSettings.model_fields, "text_model"}
_FITTED = {
    # A model is at its best on the candidates that it was fitted for, but scores any.
    *FitSettings.model_fields.keys() - {"candidates"},
    "kinds",
    "use_columns",
    "added_column",
    "label_column",
    "parent_column",
}
# All that a loaded model can change, since it reads no input again.
_ANSWERING = (
    {*ExportSettings.model_fields, *ResourceSettings.model_fields} - _FITTED - {"eligible_users"}
) | {"text_model"}


def settings_to_save(settings: RecommenderSettings) -> dict[str, Any]:
    paths = {name: value.absolute() for name, value in settings if isinstance(value, Path)}
    saved = RecommenderSettings.model_fields.keys() - _NOT_SAVED
    return settings.model_copy(update=paths).model_dump(mode="json", include=saved)


def with_saved(settings: Chosen, saved: Mapping[str, Any]) -> tuple[Chosen, dict[str, Any]]:
    """Fill in what was not chosen from a model's settings. Also return what that changed.

    So a run with a saved model reads its inputs as the fitting run did, and keeps its business
    rules, unless it is told otherwise.
    """
    own = RecommenderSettings.model_validate(saved)
    changed = {
        name: value for name, value in own if name in saved and value != getattr(settings, name)
    }
    chosen = {
        name
        for name in changed.keys() & settings.model_fields_set
        if getattr(settings, name) not in (None, [], {})
    }
    for name in sorted(chosen & _FITTED):
        raise InputError(
            f"--{name.replace('_', '-')} is {getattr(settings, name)!r}, but the model was fitted "
            f"with {changed[name]!r}. Leave it out, or fit again."
        )
    taken = {name: value for name, value in changed.items() if name not in chosen}
    return settings.model_copy(update=taken), taken


def require_answering_only(names: Iterable[str]) -> None:
    for name in sorted(set(names) - _ANSWERING):
        raise InputError(
            f"{name} was settled when the model was fitted. Fit again to change it. A loaded model "
            f"takes only {', '.join(sorted(_ANSWERING))}."
        )
